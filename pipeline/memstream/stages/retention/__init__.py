"""Removing what is too old, or over a user's capacity."""
