"""Searches, contexts and their traces."""
