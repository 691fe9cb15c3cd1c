apiVersion: v2
name: memstream
description: Memstream's workers and query service, on your own Kafka and Weaviate
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
