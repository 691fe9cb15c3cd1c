"""The gRPC contract, and the code that `make format` generates from it."""
