"""The gRPC face. Its messages are translated to the same requests and replies that HTTP uses."""
