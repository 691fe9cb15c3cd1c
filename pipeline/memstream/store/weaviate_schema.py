"""Moved."""

from memstream.store.weaviate.schema import collection_names

__all__ = ["collection_names"]
