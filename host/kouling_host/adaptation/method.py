"""The methods' names, apart from their heavy imports so that the command line starts quickly."""

from enum import StrEnum


class Method(StrEnum):
    AUTO = "auto"
    MAP = "map"
    SMAP = "smap"
    VFS = "vfs"
    MLLR = "mllr"
    MLLR_TREE = "mllr-tree"
    FMLLR = "fmllr"
    EIGENVOICE = "eigenvoice"
    MLMI = "mlmi"
    SAT = "sat"
    CAT = "cat"
