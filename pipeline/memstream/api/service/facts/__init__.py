"""Reading and changing facts, with their history, proposals and graph."""
