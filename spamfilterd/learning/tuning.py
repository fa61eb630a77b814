"""Every number of the model that was set by hand. Scores and margins are in log-odds.

`python -m benchmarks.accuracy ablation` shows what the mechanisms behind them earn.
"""

# The user's experts
STRENGTH = 1500.0  # of an example against the L2 penalty, which scikit-learn calls C
PASSES = 3  # over the examples, in a full fit
LENGTH_FLOOR = 100.0  # added to a view's squared length, so that one or two features cannot carry a whole view
IDF_FLOOR = 0.25  # the IDF of a feature that every message has
DOUBT = 3.0  # how far the other examples must contradict a weak label for it to be set aside
SUSPECT_SOURCE = 1.5  # what the header must score for a long text to get a second look

# The calibration starts from these weights, and holds to them with these precisions.
EXPERT_WEIGHT = 0.35
FACT_EXPERT_WEIGHT = 0.2  # the starter has judged the facts already
INTERCEPT = -0.5  # without a starter, so that what nothing is known of is ham
SLOPE_PRECISION = 100.0
OFFSET_PRECISION = 2.0
LABEL_NOISE = 0.002  # the share of labels that may be wrong
EVIDENCE_KEPT = 10_000  # labels
CLEAR_GAP = 6.0  # between nearly all wanted mail and the cut, past which the cut comes down

# Mail that is unlike the user's wanted mail so far
FAMILIAR = 3  # wanted messages of a kind, at which the experts' suspicion of that kind counts by about half
HAM_CREDIT = 0.15  # wanted messages that are assumed, beside those learnt
PERSONAL = 20  # examples of each class, from which the model is called the user's own

# Certain labels
CLEARANCE = 2.5  # how far past the cut a certain label holds its message
COPY_LIKENESS = 0.55  # the share of that message's features that a near copy needs to follow it
MAILING_LIKENESS = 0.3  # likewise, for the next issue of a newsletter that was junked

# Weak labels
NEAR_THE_CUT = 1.0  # mail that scores within this of the cut does not become ham by being read
FAR_ABOVE_CUT = 6.0  # mail junked by this much becomes spam if left there; by less, a mistake would teach itself
VOUCHED = -4.0  # the starter's score below which unread mail is taken for ham

# The starter
STARTER_STRENGTH = 1.0
STARTER_NOISE = 0.6  # of its dropout
