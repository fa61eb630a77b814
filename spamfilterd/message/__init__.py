"""Bytes to Message to features, within limits. Touches no network, disk or clock."""
