"""Writes what follows from the table of calls: the .proto file, the Python client and the API reference."""
