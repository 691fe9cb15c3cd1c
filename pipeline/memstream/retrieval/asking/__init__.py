"""A model answers a question from what searches find, and code checks its evidence."""
