"""The error that a user of the link can put right."""


class LinkError(Exception):
    """Its message names the cause, and is fit to show without a traceback."""


class PortGone(LinkError):
    """The port failed, and its name must not be opened again."""
