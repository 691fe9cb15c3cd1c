"""The `memstream` command."""
