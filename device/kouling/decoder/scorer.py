"""Samples to frame scores: the front end, then the encoder and the head."""

import os
import timeit
from collections.abc import Callable
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from kouling.decoder.runtime import StreamingGraph
from kouling_models.arrays import Floats, Samples
from kouling_models.errors import KoulingError
from kouling_models.formats.bundle import Bundle, Pass
from kouling_models.front_end.features import HOP

_Graphs = tuple[StreamingGraph | None, list[StreamingGraph]]  # an encoder, and its heads

_TRIAL_FRAMES = 40  # about a command
_SLOW_SECONDS = 0.03  # for those
_MOST_THREADS = 4
_TRIED: WeakKeyDictionary[Pass, float] = WeakKeyDictionary()  # with the seconds that each takes


class Scorer:
    """Scores one stream with the first pass, a block at a time."""

    def __init__(self, bundle: Bundle, transform: Callable[[Floats], Floats] | None = None) -> None:
        self._bundle, self._transform = bundle, transform
        self._graphs = _graphs(*(own.first for own in bundle.hearers))
        self._rows_to_skip = bundle.timing.lookahead

    def score(self, samples: Samples) -> Floats:
        """(frames, columns) for whole blocks between the front end's margins.

        As many columns again follow if there is a `Bundle.unadapted`.
        """
        features = self._bundle.first.front_end.inner_features(samples)
        if self._transform:
            features = self._transform(features)
        size = self._bundle.timing.longest_block
        layout = self._bundle.timing.stride, self._bundle.columns
        blocks = (features[at : at + size] for at in range(0, len(features), size))
        scores = np.concatenate([_run(self._graphs, block, *layout) for block in blocks])
        skipped = min(self._rows_to_skip, len(scores))
        self._rows_to_skip -= skipped
        return np.asarray(scores[skipped:])


def score_clip(bundle: Bundle, samples: Samples) -> Floats:
    """The first pass's scores (frames, columns) of one clip, from a fresh scorer."""
    front_end, timing = bundle.first.front_end, bundle.timing
    tail = (timing.lookahead + 1) * timing.stride * HOP
    tail += -(len(samples) + tail) % (timing.block * HOP)
    scores = Scorer(bundle).score(np.pad(samples, (front_end.before, tail + front_end.after)))
    return scores[:, : bundle.columns]


def score_again(bundle: Bundle, second: Pass, samples: Samples) -> Floats:
    """The second pass's scores of one utterance, which is a whole number of frames long."""
    return _scored_again(
        second, bundle.timing.stride, bundle.columns, samples.astype("f").tobytes()
    )


@lru_cache(2)  # a stop's search and the commands' may ask for the same, and so may an early start
def _scored_again(second: Pass, stride: int, columns: int, sound: bytes) -> Floats:
    front_end = second.front_end
    # Zeros at the cuts would click.
    padded = np.pad(np.frombuffer(sound, "f"), (front_end.before, front_end.after), "reflect")
    threads = min(os.cpu_count() or 1, _MOST_THREADS) if is_slow(second) else 1
    return _run(_graphs(second, threads=threads), front_end.inner_features(padded), stride, columns)


def try_out(bundle: Bundle) -> None:
    """A scorer can load, and fail only when it runs. Loading one late would also delay a stop."""
    if bundle.first not in _TRIED:
        silence = np.zeros(_TRIAL_FRAMES * bundle.timing.stride * HOP, np.float32)
        repeat = 3 if bundle.second else 1  # only a second pass has use for the time
        trials = timeit.repeat(lambda: score_clip(bundle, silence), repeat=repeat, number=1)
        _TRIED[bundle.first] = seconds = min(trials)
        for second in (own.second for own in bundle.hearers if own.second):
            _TRIED[second] = seconds * len(second.encoder) / max(len(bundle.first.encoder), 10**6)
            score_again(bundle, second, silence[: len(silence) // _TRIAL_FRAMES])


def is_slow(second: Pass) -> bool:
    """By its size, and the time that `try_out` found the first pass to take."""
    return _TRIED.get(second, 0.0) > _SLOW_SECONDS


def _graphs(*passes: Pass, threads: int = 1) -> _Graphs:
    """The passes share an encoder."""
    encoder = StreamingGraph(passes[0].encoder, threads) if passes[0].encoder else None
    return encoder, [StreamingGraph(own.head) for own in passes]


def _run(graphs: _Graphs, frames: Floats, stride: int, columns: int) -> Floats:
    encoder, heads = graphs
    shape = (len(frames) // stride, len(heads) * columns)
    hidden = encoder(frames) if encoder else frames
    frames = np.hstack([head(hidden) for head in heads])
    # NaN is below no threshold, so it would be accepted.
    if frames.shape != shape or not np.isfinite(frames).all():
        raise KoulingError("the bundle's scorer gives unusable scores; export it again")
    return frames
