"""The committer, which is the only writer of the store, and its part in an erasure."""
