"""The turn lane: from a turn on the log to the command that stores it. It calls no language model."""
