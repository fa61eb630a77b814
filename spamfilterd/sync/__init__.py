"""Keeps one account in step: reads arrivals, learns from the user's moves, and makes our own."""
