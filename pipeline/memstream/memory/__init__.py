"""Turns, records, commands and the fold to current state. Pure: no I/O and no clock."""
