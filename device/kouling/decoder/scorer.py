"""Samples to evidence: the streaming front end and the ONNX scorer."""

import os
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from kouling_models.arrays import Floats, Samples
from kouling_models.bundle import Bundle
from kouling_models.errors import KoulingError
from kouling_models.front_end import HOP


class Scorer:
    """Works in blocks of one size, so that the chunks it is fed cannot change a single bit."""

    def __init__(self, bundle: Bundle, transform: Callable[[Floats], Floats] | None = None) -> None:
        self._transform = transform
        self._front_end, self._timing = bundle.front_end, bundle.timing
        self._session = _session(bundle.scorer)
        memories = self._session.get_inputs()[1:]
        self._memories = {memory.name: np.zeros(memory.shape, np.float32) for memory in memories}
        self._step = bundle.timing.block * HOP
        self._buffer = np.zeros(
            self._front_end.before + self._step + self._front_end.after, np.float32
        )
        self._filled = self._front_end.before
        self._rows_to_skip = bundle.timing.lookahead
        self.samples_used = 0

    def feed(self, samples: Samples) -> Iterator[Floats]:
        """Evidence (frames, columns) for each block that `samples` complete."""
        while len(samples):
            taken, samples = np.split(samples, [len(self._buffer) - self._filled])
            self._buffer[self._filled : self._filled + len(taken)] = taken
            self._filled += len(taken)
            self.samples_used += len(taken)
            if self._filled == len(self._buffer):
                yield self._score_block()

    def silence_for(self, frames: int) -> Samples:
        """Enough silence to score all that was fed, and `frames` more."""
        hops = (frames + self._timing.lookahead) * self._timing.stride
        return np.zeros(hops * HOP + self._step + self._front_end.after, np.float32)

    def _score_block(self) -> Floats:
        features = self._front_end.inner_features(self._buffer)
        if self._transform:
            features = self._transform(features)
        evidence, *memories = self._session.run(None, {"features": features, **self._memories})
        self._memories = dict(zip(self._memories, memories, strict=True))
        self._filled -= self._step
        self._buffer[: self._filled] = self._buffer[self._step :]
        skipped = min(self._rows_to_skip, len(evidence))
        self._rows_to_skip -= skipped
        return np.asarray(evidence[skipped:])


def score_clip(bundle: Bundle, samples: Samples) -> Floats:
    """All the evidence (frames, columns) of one clip, from a fresh scorer."""
    scorer = Scorer(bundle)
    return np.concatenate([*scorer.feed(samples), *scorer.feed(scorer.silence_for(1))])


@lru_cache(maxsize=4)
def _session(graph: bytes) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise KoulingError(f"onnxruntime cannot load the bundle's scorer: {error}") from error
