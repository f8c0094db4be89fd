"""GMM-HMMs from a flat start, by embedded Viterbi re-estimation on whole utterances."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from kouling_host.acoustic.alignment import (
    Alignment,
    align,
    by_endpoints,
    spread_evenly,
    unaligned,
)
from kouling_host.acoustic.inventory import SILENCE_STATE, Inventory
from kouling_host.acoustic.mixtures import Mixtures, MixtureStats, accumulate
from kouling_host.acoustic.trimming import trimmed
from kouling_host.features.cache import FeatureCache, cached_levels, cached_speech
from kouling_host.lexicon.units import BACKGROUND, UnitKind, is_initial
from kouling_host.parallel import batches, in_parallel, progress, report
from kouling_host.training import reestimation, tying
from kouling_host.training.utterances import Utterance
from kouling_models.arrays import Floats, Ints
from kouling_models.errors import KoulingError
from kouling_models.manifest import Clip

SHORTEST_PAUSE = 6  # frames
_BATCH_CLIPS = 100
_MOST_HELD_BYTES = 800_000_000
_FIRST_STAGE_CLIPS = 1500  # enough for states that the tree will replace
_FRAMES_PER_GAUSSIAN = 40
_FRAMES_PER_TIED_STATE = 150
_WIDE_STATE_FACTOR = 6  # silence and background cover far more sounds than a state of a unit


@dataclass(frozen=True)
class GmmSettings:
    components: int
    states: int | None = None  # for each unit; None chooses by the unit's kind and length
    most_tied_states: int = 0  # 0 keeps the units free of context
    level_spread_db: float = 0.0  # each clip is heard at a random level, with this deviation
    weigh_speakers: bool = False


@dataclass(frozen=True, eq=False)
class Hmms:
    inventory: Inventory
    mixtures: Mixtures
    visits: Floats  # (2, states), from count_visits

    @property
    def stay(self) -> Floats:
        return reestimation.stay_probabilities(self.visits)


@dataclass(frozen=True, eq=False)
class Aligned:
    utterance: Utterance
    alignment: Alignment
    fits: bool = True  # False while the alignment is a guess that the model could not confirm


class GmmTrainer:
    def __init__(self, cache: FeatureCache, settings: GmmSettings, seed: int = 0) -> None:
        self._cache, self._settings, self._seed = cache, settings, seed
        self._rng = np.random.default_rng(seed)
        self._held: dict[Clip, tuple[Floats, Floats]] = {}
        self._held_bytes = 0

    def train(self, utterances: Sequence[Utterance], kind: UnitKind) -> tuple[Hmms, list[Aligned]]:
        """The HMMs, and the alignment of each utterance that fits its text."""
        settings, inventory = self._settings, self._inventory(utterances, kind)
        data = [Aligned(u, _first_guess(u, inventory), fits=False) for u in utterances]
        tied = settings.most_tied_states > 0 and kind is UnitKind.PHONE
        early = data[:: -(-len(data) // _FIRST_STAGE_CLIPS)] if tied else data
        hmms, early = self._grow(inventory, early, 4 if tied else settings.components, 6)
        if tied:
            data = self._one_pass(hmms, data, realign=True)[0]
            hmms, data = self._grow(self._tied(inventory, data), data, settings.components, 0)
        else:
            data = early
        _report_gaps(hmms, data)
        return hmms, [item for item in data if item.fits]

    def _inventory(self, utterances: Sequence[Utterance], kind: UnitKind) -> Inventory:
        tokens = Counter(unit.name for utterance in utterances for unit in utterance.units)
        if kind is UnitKind.WORD:
            frames = defaultdict(list)
            for utterance in utterances:
                frames[utterance.units[0].name].append(utterance.speech_frames)
            lengths = {word: int(np.clip(np.median(f) / 3.2, 13, 40)) for word, f in frames.items()}
        else:
            lengths = {name: 3 if is_initial(name) else 4 for name in tokens}
        lengths = {name: self._settings.states or length for name, length in lengths.items()}
        if kind is UnitKind.WORD:
            lengths[BACKGROUND] = 1
        return Inventory.untied(kind, lengths, tokens)

    def _grow(
        self, inventory: Inventory, data: list[Aligned], components: int, settling_passes: int
    ) -> tuple[Hmms, list[Aligned]]:
        """Single Gaussians from the alignments in `data`, then splitting up to `components`."""
        sample = np.concatenate([self._frames(a.utterance) for a in data[:: len(data) // 200 + 1]])
        variance = sample.var(axis=0, dtype=np.float64) + 1e-6
        flat = reestimation.flat_mixtures(inventory.state_count, sample.mean(axis=0), variance)
        hmms = Hmms(inventory, flat, np.zeros((2, inventory.state_count)))
        sizes = [1] * settling_passes
        while not sizes or sizes[-1] < components:
            sizes += [min(components, 2 * max(sizes, default=1))] * 2
        sizes += [components] * 3
        for number, size in progress(enumerate(sizes), "Re-estimating", len(sizes)):
            # Alignments move quickly at first, and hardly at all later.
            realign = 0 < number <= settling_passes or number % 3 == 2
            data, stats, visits = self._one_pass(hmms, data, realign, trust_guesses=number == 0)
            occupancy = reestimation.state_occupancy(hmms.mixtures, stats)
            mixtures = reestimation.reestimate(hmms.mixtures, stats, variance)
            if number < len(sizes) - 3:
                targets = _mixture_sizes(inventory, occupancy, size)
                mixtures = reestimation.split(mixtures, targets, self._rng)
            hmms = Hmms(inventory, mixtures, visits)
        return hmms, data

    def _one_pass(
        self, hmms: Hmms, data: list[Aligned], realign: bool, trust_guesses: bool = False
    ) -> tuple[list[Aligned], MixtureStats, Floats]:
        work = partial(self._batch_pass, hmms, realign, trust_guesses)
        return reduce(
            lambda a, b: (a[0] + b[0], a[1] + b[1], a[2] + b[2]),
            in_parallel(work, batches(data, _BATCH_CLIPS)),
        )

    def _batch_pass(
        self, hmms: Hmms, realign: bool, trust_guesses: bool, batch: Sequence[Aligned]
    ) -> tuple[list[Aligned], MixtureStats, Floats]:
        inventory, stay = hmms.inventory, hmms.stay
        results, frames, states, weights = [], [], [], []
        for item in batch:
            features, levels = self._arrays(item.utterance.clip)
            if item.utterance.is_background:
                item = replace(item, fits=True)
            elif realign:
                path = align(
                    features, item.alignment, inventory, hmms.mixtures, stay, SHORTEST_PAUSE
                )
                if path:
                    path = trimmed(path, levels, inventory, SHORTEST_PAUSE)
                item = replace(item, alignment=path or item.alignment, fits=path is not None)
            results.append(item)
            frames.append(features)
            states.append(item.alignment.states(inventory))
            weights.append(self._weight(item) if item.fits or trust_guesses else 0.0)
        all_frames, all_states = np.concatenate(frames), np.concatenate(states)
        frame_weights = np.repeat(weights, [len(f) for f in frames])
        stats = accumulate(hmms.mixtures, all_frames, all_states, frame_weights)
        if (background := inventory.background_state) is not None:
            # Users record few other words, so the background also learns from all their speech.
            speech = np.flatnonzero(all_states != SILENCE_STATE)[::3]
            stats += accumulate(hmms.mixtures, all_frames[speech], np.full(len(speech), background))
        visits = reestimation.count_visits(all_states[frame_weights > 0], inventory.state_count)
        return results, stats, visits

    def _tied(self, inventory: Inventory, data: list[Aligned]) -> Inventory:
        def batch_stats(batch: Sequence[Aligned]) -> tying.ContextStats:
            return tying.merged(
                tying.context_stats(
                    self._frames(a.utterance), a.alignment, inventory, self._weight(a)
                )
                for a in batch
            )

        fitting = batches([item for item in data if item.fits], 4 * _BATCH_CLIPS)
        stats = reduce(lambda *pair: tying.merged(pair), in_parallel(batch_stats, fitting, "Tying"))
        most = min(self._settings.most_tied_states, int(stats.moments[:, 0].sum() ** 0.5))
        return tying.tie_states(inventory, stats, most, _FRAMES_PER_TIED_STATE)

    def _weight(self, item: Aligned) -> float:
        return item.utterance.weight if self._settings.weigh_speakers else 1.0

    def _frames(self, utterance: Utterance) -> Floats:
        return self._arrays(utterance.clip)[0]

    def _arrays(self, clip: Clip) -> tuple[Floats, Floats]:
        """Features and levels. What does not fit in memory streams from the cache on each pass."""
        if clip in self._held:
            return self._held[clip]
        frames = self._cache.features(clip)
        if self._settings.level_spread_db:
            # A change of level only shifts the first cepstrum. Each clip keeps its own shift.
            rng = np.random.default_rng([self._seed, zlib.crc32(frames[-8:].tobytes())])
            nats = rng.normal(-0.5, 1) * self._settings.level_spread_db * np.log(10) / 10
            frames[:, 0] += nats * self._cache.front_end.cosines[:, 0].sum()
        arrays = frames, cached_levels(clip)
        if self._held_bytes < _MOST_HELD_BYTES:
            self._held[clip] = arrays
            self._held_bytes += frames.nbytes
        return arrays


def _first_guess(utterance: Utterance, inventory: Inventory) -> Alignment:
    speech = cached_speech(utterance.clip)
    if utterance.is_background:
        return by_endpoints(speech, inventory.index[BACKGROUND])
    return spread_evenly(speech, unaligned(utterance.units, inventory), inventory)


def _mixture_sizes(inventory: Inventory, occupancy: Floats, components: int) -> Ints:
    most = np.full(inventory.state_count, components)
    most[[SILENCE_STATE, inventory.background_state or SILENCE_STATE]] *= _WIDE_STATE_FACTOR
    return np.clip(occupancy // _FRAMES_PER_GAUSSIAN, 1, most).astype(np.int64)


def _report_gaps(hmms: Hmms, data: Sequence[Aligned]) -> None:
    misfits = [str(item.utterance.clip.path) for item in data if not item.fits]
    if 2 * len(misfits) > len(data):
        raise KoulingError(
            f"{len(misfits)} of {len(data)} clips do not fit their text, such as {misfits[0]}"
        )
    if misfits:
        report(
            f"Left out {len(misfits)} clips that do not fit their text: {', '.join(misfits[:5])}"
        )
    idle = hmms.inventory.state_units[hmms.visits[0] == 0]
    if names := [
        hmms.inventory.names[u] for u in np.unique(idle) if hmms.inventory.names[u] != BACKGROUND
    ]:
        report(f"These units have a state that got no frames: {' '.join(names)}")
