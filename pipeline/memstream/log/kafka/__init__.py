"""The log on Kafka, through aiokafka and Faust."""
