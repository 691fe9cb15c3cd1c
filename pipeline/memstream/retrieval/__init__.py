"""Search: candidates from the store, and a pure ranker."""
