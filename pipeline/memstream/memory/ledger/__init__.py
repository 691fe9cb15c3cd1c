"""Which commands take effect, and what a user's records then say is true. Pure."""
