"""The pipeline's steps, as async functions from messages to messages. `runtime.topology` wires them."""
