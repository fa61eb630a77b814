"""Failures that the user can mend. Each message is one line that names the cause and the fix."""


class UserError(Exception):
    """Shown as it is, without a traceback."""


class MailboxError(UserError):
    """An account cannot be reached or read now. The daemon tries again later."""


class ModelError(UserError):
    """A model file is damaged, or was written with other features. It can be rebuilt from the examples."""

    @property
    def cause(self) -> str:
        """Without the advice, for callers that mend it themselves or advise otherwise."""
        return str(self).partition("; ")[0]


class NewerFormatError(UserError):
    """A file comes from a newer release, and must never be overwritten."""


class OutdatedModelError(ModelError):
    """The model is sound, but was fitted under other settings."""
