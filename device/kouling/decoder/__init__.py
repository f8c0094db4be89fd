"""Samples to commands, in order: scorer, search, spotter, confidence, decision."""
