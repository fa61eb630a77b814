"""Makes text from mail safe to write to a terminal or a log. Never fails."""


def printable(text: str) -> str:
    """One line. White space becomes spaces; controls, direction overrides and surrogates become U+FFFD."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in text)
