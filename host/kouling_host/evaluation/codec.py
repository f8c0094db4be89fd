"""The codecs' names, apart from their heavy imports so that the command line starts quickly."""

from enum import StrEnum


class Codec(StrEnum):
    CVSD = "cvsd"
    MSBC = "msbc"
