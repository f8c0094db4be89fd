"""Text to the units that the models know."""
