"""The load benchmark: Memstream beside a bare pipeline, on real Kafka and Weaviate, with the real embedder."""
