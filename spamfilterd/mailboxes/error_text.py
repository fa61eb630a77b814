"""Makes names and replies from a server or a disk fit into a one-line error. Never fails."""

from spamfilterd.message.display import printable

_LONGEST = 300


def one_line(text: object) -> str:
    """The text without control characters or runs of spaces, cut to a bounded length."""
    line = " ".join(printable(str(text)[: 4 * _LONGEST]).split())
    return line if len(line) <= _LONGEST else line[:_LONGEST] + "..."
