"""Scoring a working set against a question, and saying why. Pure."""
