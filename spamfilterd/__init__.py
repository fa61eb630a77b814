"""A personal spam filter. Nothing is imported here, so that `classify` starts fast."""

__version__ = "0.1.0"
