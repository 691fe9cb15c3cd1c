"""What people may do with their own memory: erase, conceal, export, import and pause."""
