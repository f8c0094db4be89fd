"""The table of distances between all speakers, built afresh or extended."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from kouling_host.clustering import voices
from kouling_host.clustering.choices import Distance
from kouling_host.clustering.divergence import MixtureSet
from kouling_host.clustering.mixture import COMPONENTS, Mixture, fit_mixture
from kouling_host.clustering.speakers import FRAMES_PER_SECOND, Speaker
from kouling_host.clustering.voices import Background
from kouling_host.features.cache import FeatureCache
from kouling_host.features.front_ends import network_front_end, paper_front_end
from kouling_host.parallel import batches, spread
from kouling_models.arrays import Floats
from kouling_models.errors import KoulingError

MOST_SPEAKERS = 12_000
_BLOCKS = 32  # of rows of the table
_MIXTURE_SECONDS, _VOICE_SECONDS = 600, 60  # the most of one speaker's speech that is used


@dataclass(frozen=True, eq=False)
class SpeakerTable:
    """N speakers, by name."""

    distance: Distance
    names: tuple[str, ...]
    fingerprints: tuple[str, ...]  # of the recordings that each profile was fitted to
    profiles: Floats  # (N, P) each speaker's voice, or mixture
    distances: Floats  # (N, N); the paper's `Diffr` is stored less 1, so the diagonal is 0
    background: Background | None  # for the voice distance

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names)}

    def is_current(self, speaker: Speaker) -> bool:
        i = self.index.get(speaker.name)
        return i is not None and self.fingerprints[i] == speaker.fingerprint


def build_table(
    speakers: Sequence[Speaker], distance: Distance, background: Background | None = None
) -> SpeakerTable:
    """The voice distance fits a background model to these speakers, unless it is given one."""
    check_size(len(speakers))
    if distance is Distance.VOICE and background is None:
        few = speakers[:: len(speakers) // (voices.BACKGROUND_SPEAKERS + 1) + 1]
        seconds = voices.BACKGROUND_FRAMES / FRAMES_PER_SECOND
        frames = partial(_voice_frames, FeatureCache(network_front_end()), seconds)
        background = voices.fit_background(list(spread(frames, few, "Background model")))
    nothing = np.empty((0, 0), np.float32)
    return extend_table(SpeakerTable(distance, (), (), nothing, nothing, background), speakers)


def extend_table(table: SpeakerTable, speakers: Sequence[Speaker]) -> SpeakerTable:
    """Fit those of `speakers` who are new or changed, and measure only their distances."""
    fresh = [speaker for speaker in speakers if not table.is_current(speaker)]
    replaced = {speaker.name for speaker in fresh}
    kept = [i for i, name in enumerate(table.names) if name not in replaced]
    check_size(len(kept) + len(fresh))
    fitted = spread(_profiler(table.background), fresh, "Speaker models")
    profiles = np.array([*table.profiles[kept], *fitted], np.float32)
    names = [table.names[i] for i in kept] + [speaker.name for speaker in fresh]
    fingerprints = [table.fingerprints[i] for i in kept] + [s.fingerprint for s in fresh]
    distances = fill_distances(profiles, table.distance, table.distances[np.ix_(kept, kept)])
    order = sorted(range(len(names)), key=names.__getitem__)
    return SpeakerTable(
        table.distance,
        tuple(names[i] for i in order),
        tuple(fingerprints[i] for i in order),
        profiles[order],
        distances[np.ix_(order, order)],
        table.background,
    )


def fill_distances(profiles: Floats, distance: Distance, known: Floats) -> Floats:
    """(N, N), where `known` holds the distances among the first of `profiles`."""
    to_earlier: Callable[[int], Floats] = partial(voices.voice_distances, profiles)
    offset = 0
    if distance is not Distance.VOICE:
        to_earlier, offset = MixtureSet(list(map(_unpacked, profiles)), distance).differences, 1
    distances = np.zeros((len(profiles), len(profiles)), np.float32)
    distances[: len(known), : len(known)] = known
    rows = range(len(known), len(profiles))
    blocks = batches(rows, len(rows) // _BLOCKS + 1)
    for block in spread(lambda own: list(map(to_earlier, own)), blocks, "Distances"):
        for row in block:
            distances[len(row), : len(row)] = distances[: len(row), len(row)] = row - offset
    return distances


def check_size(speakers: int) -> None:
    if speakers > MOST_SPEAKERS:
        raise KoulingError(f"{speakers:,} speakers are over the limit of {MOST_SPEAKERS:,}")


def packed(mixture: Mixture) -> Floats:
    return np.column_stack([mixture.weights, mixture.means, mixture.variances]).ravel()


def _unpacked(profile: Floats) -> Mixture:
    rows = profile.reshape(COMPONENTS, -1)
    return Mixture(rows[:, 0], *np.split(rows[:, 1:], 2, axis=1))


def _profiler(background: Background | None) -> Callable[[Speaker], Floats]:
    if background is None:
        features = FeatureCache(paper_front_end()).features
        return lambda speaker: packed(fit_mixture(speaker.speech(features, _MIXTURE_SECONDS)))
    cache = FeatureCache(network_front_end())
    return lambda speaker: background.voice(_voice_frames(cache, _VOICE_SECONDS, speaker))


def _voice_frames(cache: FeatureCache, seconds: float, speaker: Speaker) -> Floats:
    return speaker.speech(lambda clip: voices.voice_frames(cache.features(clip)), seconds)
