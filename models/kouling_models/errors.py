"""The error that both programs show as a message instead of a traceback."""


class KoulingError(Exception):
    """A problem that the user can mend. The message names the cause and, if known, the remedy."""
