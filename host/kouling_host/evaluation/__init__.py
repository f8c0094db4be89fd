"""Measuring a bundle through the robot's own decoder."""
