"""What Memstream knows about language: search terms, passages, clauses, dates and plain statements. Pure."""
