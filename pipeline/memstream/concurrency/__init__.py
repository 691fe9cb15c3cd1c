"""Small tools for sharing one event loop: batches, back-off, rate limits and threads."""
