"""The store seam, with SQLite and Weaviate behind it."""
