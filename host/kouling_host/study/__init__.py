"""Experiments on whom to train on: the paper's, and methods against random choice."""
