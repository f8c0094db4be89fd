"""Samples to commands, in order: pacer, scorer, search, spotter, confidence, decision."""
