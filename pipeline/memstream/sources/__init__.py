"""The platform's own topics: the sources file, decoding a record, and mapping it to turn events."""
