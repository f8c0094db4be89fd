"""Listening to a source: the loop, and what watches it."""
