"""Changing recordings as voices, rooms, noise, microphones and Bluetooth would."""
