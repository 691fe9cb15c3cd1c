"""Users' memory as a replica holds it for searching, and how it is loaded and kept current."""
