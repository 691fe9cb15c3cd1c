"""The chaos run: seeded traffic and faults on real Kafka and Weaviate, then a check of what is left."""
