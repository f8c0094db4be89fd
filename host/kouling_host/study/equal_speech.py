"""The same amount of speech from everyone, so that no method wins by picking who read most."""

import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

from kouling_host.clustering.speakers import FRAMES_PER_SECOND, Speaker

TOLERANCE = 0.125
_LONGEST_USUAL_SECONDS = 60


def usual_seconds(speakers: Sequence[Speaker]) -> float:
    """An amount that three speakers in four have."""
    lower_quartile = float(np.percentile([speaker.seconds for speaker in speakers], 25))
    return round(min(lower_quartile, _LONGEST_USUAL_SECONDS), 1)


def equalised(speakers: Sequence[Speaker], seconds: float, seed: int) -> list[Speaker]:
    """Those whose whole clips can add up to about `seconds`, each cut down to such clips."""
    cut = (_cut_down(speaker, seconds * FRAMES_PER_SECOND, seed) for speaker in speakers)
    return [speaker for speaker in cut if abs(speaker.seconds - seconds) <= TOLERANCE * seconds]


def _cut_down(speaker: Speaker, frames: float, seed: int) -> Speaker:
    rng = np.random.default_rng([seed, zlib.crc32(speaker.name.encode())])
    repeats: Counter[str] = Counter()
    queue = []
    # Every text comes once before any comes again, so that no word is lost.
    for place, i in enumerate(rng.permutation(len(speaker.takes)).tolist()):
        repeats[speaker.takes[i].clip.text] += 1
        queue.append((repeats[speaker.takes[i].clip.text], place, i))
    kept = []
    for *_, i in sorted(queue):
        if speaker.takes[i].speech_frames < 2 * frames:
            kept.append(i)
            frames -= speaker.takes[i].speech_frames
    return Speaker(speaker.name, tuple(speaker.takes[i] for i in sorted(kept)))
