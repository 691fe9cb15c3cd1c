"""Measuring retrieval, and the facts that a model keeps, on labelled conversations."""
