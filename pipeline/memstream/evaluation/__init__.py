"""Measuring retrieval on conversations with gold evidence."""
