"""The cluster store. Its data calls use Weaviate's gRPC messages directly, and its client only makes the schema."""

import warnings

with warnings.catch_warnings():  # importing it switches every Python warning on
    import weaviate  # noqa: F401

from memstream.store.weaviate.store import open_weaviate_store

__all__ = ["open_weaviate_store"]
