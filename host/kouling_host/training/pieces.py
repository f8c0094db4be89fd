"""Stretches of aligned speech, spoken again in another voice, pace and melody."""

from dataclasses import dataclass

import numpy as np

from kouling_host.acoustic.alignment import Alignment
from kouling_host.acoustic.inventory import SILENCE_UNIT
from kouling_host.augment.voice import PitchTrack, respeak
from kouling_models.arrays import Floats, Ints, Samples
from kouling_models.front_end import HOP

# Heights through a syllable said alone, from -1 (the bottom of a voice's range) to 1.
_CITATION_TONES = {
    1: (0.65, 0.7, 0.7, 0.7),
    2: (-0.25, -0.4, 0.0, 0.65),
    3: (-0.3, -0.8, -1.0, -1.0),
    4: (0.95, 0.8, -0.05, -0.9),
}
_FULL_THIRD_TONE = (-0.35, -1.0, -0.9, 0.0)  # heard only before a pause


@dataclass(frozen=True, eq=False)
class Recording:
    samples: Samples  # a whole number of hops
    alignment: Alignment
    pitch: PitchTrack


@dataclass(frozen=True)
class Voice:
    pitch_shift: float  # octaves
    pitch_range: float  # a factor on the distance from the median
    formant_ratio: float

    @classmethod
    def draw(cls, median_octaves: float, rng: np.random.Generator) -> "Voice":
        """Low voices, of which corpora have most, often become a woman's or a child's."""
        if median_octaves < 0.1 and rng.random() < 0.45:
            shift, ratio = rng.uniform(0.25, 0.95) - median_octaves, rng.uniform(1.06, 1.25)
        else:
            shift, ratio = rng.normal(0, 0.18), rng.uniform(0.9, 1.1)
        return cls(shift, rng.uniform(0.75, 1.35), ratio)


@dataclass(frozen=True, eq=False)
class Piece:
    samples: Samples
    alignment: Alignment


def cut(recording: Recording, first: int, last: int) -> Piece:
    """Segments `first` to `last`, as they were spoken."""
    whole = recording.alignment
    start, end = whole.durations[:first].sum(), whole.durations[: last + 1].sum()
    span = slice(first, last + 1)
    part = Alignment(
        whole.units[span], whole.tones[span], whole.durations[span], whole.positions[start:end]
    )
    return Piece(recording.samples[start * HOP : end * HOP], part)


def respoken(
    recording: Recording,
    first: int,
    stretches: Floats,
    voice: Voice,
    citation: float,
    rng: np.random.Generator,
) -> Piece:
    """Segments from `first` on, each lengthened by its factor in `stretches`.

    `citation`, from 0 to 1, moves the melody towards the tones of a word said alone.
    """
    old = cut(recording, first, first + len(stretches) - 1).alignment
    durations = np.maximum(np.rint(old.durations * stretches), old.durations > 0).astype(np.int32)
    bounds = [
        np.concatenate([[0], np.cumsum(d[old.durations > 0])]) for d in (durations, old.durations)
    ]
    frames = np.interp(np.arange(durations.sum()), *bounds)
    new = Alignment(old.units, old.tones, durations, old.positions[frames.astype(int)])
    frames += recording.alignment.durations[:first].sum()
    track = recording.pitch
    melody = np.interp(frames, np.arange(len(track.octaves)), track.octaves) - track.median
    if citation and np.isin(new.tones, list(_CITATION_TONES)).any():
        melody += citation * (_citation_melody(new, rng) - melody)
    octaves = track.median + voice.pitch_shift + voice.pitch_range * melody
    seed = int(rng.integers(2**31))
    return Piece(respeak(recording.samples, track, frames, octaves, voice.formant_ratio, seed), new)


def faded(piece: Piece, rise: int, fall: int) -> Piece:
    """The piece with its first `rise` and last `fall` samples ramped, as a cut needs."""
    samples = piece.samples.copy()
    rise, fall = min(rise, len(samples) // 3), min(fall, len(samples) // 3)
    samples[:rise] *= np.linspace(0, 1, rise, dtype=np.float32)
    samples[len(samples) - fall :] *= np.linspace(1, 0, fall, dtype=np.float32) ** 1.5
    return Piece(samples, piece.alignment)


def pause(frames: int) -> Piece:
    segment = [np.array([value], np.int32) for value in (SILENCE_UNIT, 0, frames)]
    alignment = Alignment(*segment, positions=np.zeros(frames, np.int16))
    return Piece(np.zeros(frames * HOP, np.float32), alignment)


def joined(pieces: list[Piece]) -> Piece:
    def together(field: str) -> Ints:
        return np.concatenate([getattr(piece.alignment, field) for piece in pieces])

    alignment = Alignment(*map(together, ("units", "tones", "durations", "positions")))
    return Piece(np.concatenate([piece.samples for piece in pieces]), alignment)


def _citation_melody(alignment: Alignment, rng: np.random.Generator) -> Floats:
    ends = np.cumsum(alignment.durations)
    toned = np.flatnonzero(np.isin(alignment.tones, list(_CITATION_TONES)))
    times, heights = [], []
    for segment in toned:
        tone, length = int(alignment.tones[segment]), alignment.durations[segment]
        is_full = tone == 3 and segment == toned[-1] and rng.random() < 0.5
        shape = _FULL_THIRD_TONE if is_full else _CITATION_TONES[tone]
        times.append(ends[segment] - length * np.array([0.92, 0.65, 0.35, 0.05]))
        heights.append(shape + rng.normal(0, 0.08, 4) + rng.normal(0, 0.15))
    contour = np.interp(np.arange(ends[-1]), np.concatenate(times), np.concatenate(heights))
    return np.asarray(rng.uniform(0.22, 0.5) * (contour - np.linspace(-0.1, 0.2, len(contour))))
