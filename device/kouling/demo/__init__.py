"""The demonstration: synthetic speech, the real recogniser and link, and a simulated robot."""
