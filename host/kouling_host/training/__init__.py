"""Training: the recipes, and the estimation steps that they share."""
