"""Replays, metrics, baselines and the HTML report."""
