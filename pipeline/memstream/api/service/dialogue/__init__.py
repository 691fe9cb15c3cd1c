"""Sending turns, waiting for them, and reading or rewinding sessions."""
