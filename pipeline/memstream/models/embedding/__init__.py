"""Embedders and the reranker, and the index that is made with them."""
