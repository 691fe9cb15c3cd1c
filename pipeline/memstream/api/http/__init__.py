"""The HTTP face. Ids of users travel in bodies and query strings, never in paths."""
