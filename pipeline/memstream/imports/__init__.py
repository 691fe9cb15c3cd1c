"""Files as turns and memories: `files` finds the layout, which yields entries, and `records` reads each entry."""
