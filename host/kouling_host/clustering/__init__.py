"""Choosing the few speakers who stand for everyone."""
