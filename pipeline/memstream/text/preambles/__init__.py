"""Preambles: what a client puts on every message, before or after a person's own words. Pure.

`blocks` finds what may be one by its structure, and `census` tells which are by their repeating.
"""
