"""The service and its faces. Start with `calls.py`. Only `v1` is public."""
