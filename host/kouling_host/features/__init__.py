"""Front-end matrices, endpoint detection and the feature cache."""
