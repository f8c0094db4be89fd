"""From a model and a list of commands to a bundle."""
