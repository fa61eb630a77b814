"""Backing up, restoring and resetting a home."""
