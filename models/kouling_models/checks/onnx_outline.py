"""The inputs and outputs of an ONNX graph, read before a runtime allocates or opens anything.

The robot has no `onnx` package, so this walks the protobuf. Field numbers are onnx.proto's.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kouling_models.checks.values import require

_MOST_FIELDS = 200_000  # the shipped scorer has a few thousand
_FLOAT = 1
_DAMAGED = "its scorer is not an ONNX graph"

# Beyond the graph's own constants, these are the fields that can hold or point to a tensor.
_MODEL_EXTRAS = (20, 25)  # training_info, functions
_GRAPH_EXTRAS = (15,)  # sparse_initializer
_ATTRIBUTE_EXTRAS = (5, 6, 10, 11, 22, 23)  # tensors and graphs
_EXTERNAL_DATA = (13, 14)


class Value(NamedTuple):
    name: bytes
    shape: tuple[int | None, ...]  # None where the size is free


def read_outline(scorer: bytes) -> tuple[list[Value], list[Value]]:
    """Refuses a graph that has another inside it, or whose data lies in another file."""
    model = _Message(memoryview(scorer), iter(range(_MOST_FIELDS)))
    graph = model.one(7)
    is_flat = not model.has(_MODEL_EXTRAS) and not graph.has(_GRAPH_EXTRAS)
    attributes = (attribute for node in graph.all(1) for attribute in node.all(5))
    is_flat = is_flat and not any(attribute.has(_ATTRIBUTE_EXTRAS) for attribute in attributes)
    require(is_flat, "its scorer has parts that `kouling-host export` never writes")
    is_external = any(constant.has(_EXTERNAL_DATA) for constant in graph.all(5))
    require(not is_external, "its scorer refers to another file")
    return [*map(_value, graph.all(11))], [*map(_value, graph.all(12))]


def _value(info: "_Message") -> Value:
    tensor = info.one(2).one(1)
    require(tensor.numbers.get(1) == _FLOAT, "its scorer takes or gives what is not float32")
    shape = tuple(size.numbers.get(1) for size in tensor.one(2).all(1))
    return Value(b"".join(info.parts[1]), shape)


class _Message:
    def __init__(self, data: memoryview, allowance: Iterator[int]) -> None:
        """Each field, here or in a message inside, uses up one item of `allowance`."""
        self.numbers: dict[int, int] = {}
        self.parts: defaultdict[int, list[memoryview]] = defaultdict(list)
        self._allowance = allowance
        while data:
            require(next(allowance, None) is not None, "its scorer has too many parts")
            key, data = _varint(data)
            field, wire_type = divmod(key, 8)
            if wire_type == 0:
                self.numbers[field], data = _varint(data)
                continue
            require(wire_type in (2, 5), _DAMAGED)
            size, data = _varint(data) if wire_type == 2 else (4, data)
            require(size <= len(data), _DAMAGED)
            self.parts[field].append(data[:size])
            data = data[size:]

    def has(self, fields: tuple[int, ...]) -> bool:
        return any(field in self.numbers or field in self.parts for field in fields)

    def all(self, field: int) -> Iterator["_Message"]:
        return (_Message(part, self._allowance) for part in self.parts[field])

    def one(self, field: int) -> "_Message":
        require(len(self.parts[field]) == 1, _DAMAGED)
        return next(self.all(field))


def _varint(data: memoryview) -> tuple[int, memoryview]:
    value = 0
    for place, byte in enumerate(data[:10]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, data[place + 1 :]
    raise ValueError(_DAMAGED)
