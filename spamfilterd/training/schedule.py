"""Says when a full fit is due. Nothing here fails."""

FEWEST_BETWEEN_FITS = 10  # labels
MOST_BETWEEN_FITS = 5000
GROWTH_BETWEEN_FITS = 0.2

BULK = 100  # so many labels at once are fitted afresh instead of being learnt one by one
PAUSE_AFTER_ROLLBACK = 100  # labels


def is_fit_due(fit_size: int, labels_since: int) -> bool:
    """Whether the examples have grown enough since a fit of `fit_size`."""
    return labels_since >= min(max(fit_size * GROWTH_BETWEEN_FITS, FEWEST_BETWEEN_FITS), MOST_BETWEEN_FITS)
