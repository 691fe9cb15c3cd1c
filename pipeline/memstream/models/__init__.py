"""Embedders and the language model."""
