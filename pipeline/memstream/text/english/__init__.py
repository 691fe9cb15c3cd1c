"""The English rules for the fact lane with no model, and for the strict setting. Pure."""
