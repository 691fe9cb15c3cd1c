"""What callers send: the turn event, its fields and their limits, and how a repeat is recognized. Pure."""
