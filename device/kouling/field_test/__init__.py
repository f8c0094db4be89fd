"""Measuring a bundle with real speakers: prompts, recordings, scores and reports."""
