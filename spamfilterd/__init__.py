"""A personal spam filter. The API is imported on first use, so that `classify` starts fast."""

lazy from spamfilterd.api import SpamFilter, Verdict
lazy from spamfilterd.errors import UserError

__version__ = "0.1.0"
__all__ = ["SpamFilter", "UserError", "Verdict"]
