"""The fact lane: the extractor proposes candidates, and the resolver decides what each one changes."""
