"""The load benchmark: open-loop arrivals on real Kafka and Weaviate, with the real embedder."""
