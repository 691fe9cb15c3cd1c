"""The log seam, with SQLite and Kafka behind it."""
