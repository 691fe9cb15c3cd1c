"""All that knows an earlier storage format."""
