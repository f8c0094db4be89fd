"""Showing other people's text in a terminal."""


def printable(text: str) -> str:
    """`text` with its control characters spelt out, so that it cannot steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
