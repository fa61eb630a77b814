"""The one trainer: when to fit, what to keep, whether to accept a fit, and the model in effect."""
