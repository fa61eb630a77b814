"""A personal spam filter. The API is imported on first use, so that `classify` starts fast."""

__version__ = "0.1.0"
__all__ = ["SpamFilter", "UserError", "Verdict"]

TYPE_CHECKING = False  # typing's own would cost a third of the start-up
if TYPE_CHECKING:
    from spamfilterd.api import SpamFilter, Verdict
    from spamfilterd.errors import UserError
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from spamfilterd import api, errors

        return getattr(errors if name == "UserError" else api, name)
