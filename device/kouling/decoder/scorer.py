"""Samples to evidence: the streaming front end and the ONNX scorer."""

import os
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from kouling_models.arrays import Floats, Samples
from kouling_models.bundle import Bundle
from kouling_models.errors import KoulingError
from kouling_models.front_end import HOP


class Scorer:
    """Scores one stream, a block at a time."""

    def __init__(self, bundle: Bundle, transform: Callable[[Floats], Floats] | None = None) -> None:
        self._transform = transform
        self._front_end, self._longest = bundle.front_end, bundle.timing.longest_block
        self._stride, self._columns = bundle.timing.stride, bundle.columns
        self._session = _session(bundle.scorer)
        memories = self._session.get_inputs()[1:]
        self._names = ["features", *(memory.name for memory in memories)]
        self._memories = [np.zeros(memory.shape, np.float32) for memory in memories]
        self._rows_to_skip = bundle.timing.lookahead

    def score(self, samples: Samples) -> Floats:
        """Evidence (frames, columns) for whole blocks between the front end's margins."""
        features = self._front_end.inner_features(samples)
        if self._transform:
            features = self._transform(features)
        starts = range(0, len(features), self._longest)
        evidence = np.concatenate([self._run(features[at : at + self._longest]) for at in starts])
        skipped = min(self._rows_to_skip, len(evidence))
        self._rows_to_skip -= skipped
        return np.asarray(evidence[skipped:])

    def _run(self, features: Floats) -> Floats:
        inputs = dict(zip(self._names, [features, *self._memories], strict=True))
        try:
            evidence, *self._memories = self._session.run(None, inputs)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise KoulingError(f"the bundle's scorer fails: {error}") from error
        # NaN is below no threshold, so it would be accepted.
        shape = (len(features) // self._stride, self._columns)
        if evidence.shape != shape or not np.isfinite(evidence).all():
            raise KoulingError("the bundle's scorer gives unusable scores; export it again")
        return np.asarray(evidence)


def score_clip(bundle: Bundle, samples: Samples) -> Floats:
    """All the evidence (frames, columns) of one clip, from a fresh scorer."""
    front_end, timing = bundle.front_end, bundle.timing
    tail = (timing.lookahead + 1) * timing.stride * HOP
    tail += -(len(samples) + tail) % (timing.block * HOP)
    return Scorer(bundle).score(np.pad(samples, (front_end.before, tail + front_end.after)))


@lru_cache(maxsize=4)
def _session(graph: bytes) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    options.enable_cpu_mem_arena = False
    # Otherwise the weights would be expanded on every call, and not once.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise KoulingError(f"onnxruntime cannot load the bundle's scorer: {error}") from error
