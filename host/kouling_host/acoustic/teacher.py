"""The teacher as a model stores it: a low-rank change to weights that are downloaded."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field

import numpy as np
import onnx
from cachetools import LRUCache
from onnx import numpy_helper

from kouling_host.acoustic.quantising import with_int8_products
from kouling_host.acoustic.whisper_weights import WhisperSize, pretrained_weights
from kouling_models.arrays import Floats
from kouling_models.errors import KoulingError
from kouling_models.formats.confidence import Confidence
from kouling_models.formats.container import Arrays, Fields, prefixed, under

# By the skeleton, which holds trained weights too. Adapted forms of a model share their teacher.
_ENCODERS: LRUCache[bytes, bytes] = LRUCache(1)


@dataclass(frozen=True, eq=False)
class Teacher:
    """It takes the second pass's features, and its place in a large bundle."""

    size: WhisperSize
    digest: str  # of the matrices that the changes apply to
    skeleton: bytes  # the ONNX graph, without those matrices
    changes: Arrays  # NAME.up (rank, outputs) and NAME.down (rank, inputs), with their scales
    confidence: Confidence = field(default_factory=Confidence.accepting_all)

    @classmethod
    def of(
        cls, size: WhisperSize, graph: bytes, changes: Mapping[str, tuple[Floats, Floats]]
    ) -> "Teacher":
        """`graph` holds the pretrained matrices, and `changes` the two factors to add to each."""
        model = onnx.load_from_string(graph)
        matrices = [tensor for tensor in model.graph.initializer if tensor.name in changes]
        digest = _digest(map(numpy_helper.to_array, matrices))
        for tensor in matrices:
            tensor.ClearField("raw_data")
        arrays: Arrays = {}
        for name, (up, down) in changes.items():
            arrays |= prefixed(f"{name}.up", _bytes(up.T)) | prefixed(f"{name}.down", _bytes(down))
        return cls(size, digest, model.SerializeToString(), arrays)

    def encoder(self) -> bytes:
        """The whole graph, with 8-bit weights. The first call downloads the pretrained ones."""
        return _ENCODERS.get(self.skeleton) or _ENCODERS.setdefault(self.skeleton, self._built())

    def _built(self) -> bytes:
        model, pretrained = onnx.load_from_string(self.skeleton), pretrained_weights(self.size)
        matrices = [t for t in model.graph.initializer if f"{t.name}.up.values" in self.changes]
        if _digest(pretrained[tensor.name] for tensor in matrices) != self.digest:
            raise KoulingError(
                f"the weights of {self.size.repository} are not those that the model was trained "
                "from; empty Hugging Face's cache, and export again"
            )
        for tensor in matrices:
            up, down = self.factors(tensor.name)
            tensor.raw_data = (pretrained.pop(tensor.name) + up @ down).tobytes()
        return with_int8_products.__wrapped__(model.SerializeToString())  # too large to cache

    def factors(self, matrix: str) -> tuple[Floats, Floats]:
        """Their product is the change to that pretrained matrix."""
        up, down = (_floats(under(f"{matrix}.{name}", self.changes)) for name in ("up", "down"))
        return up.T, down

    def whole_weights(self) -> Arrays:
        """Those that were trained in full, such as the biases and the last layer."""
        tensors = onnx.load_from_string(self.skeleton).graph.initializer
        return {t.name: numpy_helper.to_array(t) for t in tensors if t.raw_data}

    def to_fields(self) -> Fields:
        confidence = self.confidence.to_fields()
        return {"size": asdict(self.size), "digest": self.digest, "confidence": confidence}

    def to_arrays(self) -> Arrays:
        return {"skeleton": np.frombuffer(self.skeleton, np.uint8)} | prefixed("of", self.changes)

    @classmethod
    def from_parts(cls, fields: Fields, arrays: Arrays) -> "Teacher":
        size, confidence = (
            WhisperSize(**fields["size"]),
            Confidence.from_fields(fields["confidence"]),
        )
        skeleton = arrays["skeleton"].tobytes()
        return cls(size, fields["digest"], skeleton, under("of", arrays), confidence)


def _digest(matrices: Iterable[Floats]) -> str:
    digest = hashlib.sha256()
    for matrix in matrices:
        digest.update(matrix.tobytes())
    return digest.hexdigest()


def _bytes(rows: Floats) -> Arrays:
    scales = np.abs(rows).max(axis=1, keepdims=True) / 127 + np.float32(1e-12)
    return {"values": (np.rint(rows / scales) + 128).astype(np.uint8), "scales": scales}


def _floats(arrays: Arrays) -> Floats:
    return np.asarray((arrays["values"].astype(np.float32) - 128) * arrays["scales"])
