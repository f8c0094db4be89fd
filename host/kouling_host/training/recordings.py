"""Aligned utterances as a source of recordings and scenes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kouling_host.acoustic.alignment import Alignment, by_endpoints
from kouling_host.acoustic.inventory import SILENCE_UNIT, Inventory
from kouling_host.augment.surroundings import Surroundings
from kouling_host.augment.voice import PitchTrack, track_pitch
from kouling_host.corpus import attempt, skip_bad_clips
from kouling_host.features.cache import FeatureCache, cached_samples, cached_speech
from kouling_host.features.front_ends import network_front_end
from kouling_host.lexicon.units import FILLER_UNIT, Unit, UnitKind, is_english
from kouling_host.training.augmenter import Augmenter, Mix
from kouling_host.training.hmms import Aligned
from kouling_host.training.pieces import Recording
from kouling_host.training.utterances import Utterance
from kouling_models.arrays import Floats, Samples
from kouling_models.errors import KoulingError
from kouling_models.formats.manifest import Clip
from kouling_models.front_end.features import HOP
from kouling_models.front_end.pitch import PITCH_FEATURES

_BABBLE_VOICES = 80
_USUAL_MIX = Mix()


@dataclass(frozen=True, eq=False)
class OwnSounds:
    """The user's recordings of noise, of room responses, and of talk in other languages."""

    noises: Sequence[Samples] = ()
    rooms: Sequence[Samples] = ()
    foreign: Sequence[Clip] = ()

    @property
    def arrays(self) -> list[Samples]:
        return [*self.noises, *self.rooms, *map(cached_samples, self.foreign)]


class Recordings:
    """Audio stays in the cache until it is drawn."""

    def __init__(
        self,
        data: Sequence[Aligned],
        inventory: Inventory,
        sounds: OwnSounds,
        mix: Mix = _USUAL_MIX,
    ) -> None:
        self._data, self._inventory, self.sounds, self._mix = data, inventory, sounds, mix
        self._cache = FeatureCache(network_front_end())
        self._tracks: dict[int, PitchTrack] = {}
        self._syllable_counts = Counter(s for item in data for s in _syllables(item.alignment))
        weights = np.array([a.utterance.weight for a in data])
        is_lone = np.array([is_said_alone(a) for a in data]) & (inventory.kind is UnitKind.PHONE)
        self.has_lone_words = bool(is_lone.any() and not is_lone.all())
        texts = Counter(a.utterance.clip.text for a in data)
        repeats = np.array([texts[a.utterance.clip.text] for a in data])
        self._lone_odds = np.cumsum(is_lone * weights / np.sqrt(repeats))
        weights *= [max(a.utterance.speech_frames, 50) for a in data]
        weights *= ~is_lone if self.has_lone_words else 1
        english = np.array([is_english(a.utterance.units[0].name) for a in data])
        if weights[english].any() and weights[~english].any():
            weights[english] *= min(
                mix.english * weights[~english].sum() / weights[english].sum(), 1
            )
        self._odds = np.cumsum(weights)
        outcomes = (attempt(_as_filler, clip, inventory) for clip in sounds.foreign)
        foreign = [item for _, item in skip_bad_clips(sounds.foreign, outcomes)]
        self._foreign = Recordings(foreign, inventory, OwnSounds()) if foreign else None

    def by_language(self) -> list["Recordings"]:
        """The Mandarin and then the English, where there are both."""
        parts = [
            [a for a in self._data if is_english(a.utterance.units[0].name) == own]
            for own in (False, True)
        ]
        return (
            [Recordings(part, self._inventory, self.sounds, self._mix) for part in parts]
            if all(parts)
            else [self]
        )

    def spellings(self) -> list[tuple[Unit, ...]]:
        return [item.alignment.spelling(self._inventory) for item in self._data]

    def draw(self, rng: np.random.Generator) -> Recording:
        return self._recording(self._odds, rng)

    def draw_lone(self, rng: np.random.Generator) -> Recording:
        """A word said alone, if the corpus has any."""
        return self._recording(self._lone_odds if self.has_lone_words else self._odds, rng)

    def _recording(self, odds: Floats, rng: np.random.Generator) -> Recording:
        index = int(np.searchsorted(odds, (1 - rng.random()) * odds[-1]))
        item = self._data[index]
        samples = cached_samples(item.utterance.clip)
        samples = np.pad(samples - samples.mean(), (0, -len(samples) % HOP))
        if index not in self._tracks:
            pitch = self._cache.features(item.utterance.clip)[:, -PITCH_FEATURES:]
            self._tracks[index] = track_pitch(samples, pitch)
        counts = np.array([self._syllable_counts[s] for s in _syllables(item.alignment)])
        return Recording(samples, item.alignment, self._tracks[index], (counts + 20.0) ** -0.6)

    def augmenter(self, rng: np.random.Generator) -> Augmenter:
        """A maker with newly generated noises and rooms."""
        drawn = [self.draw(rng) for _ in range(_BABBLE_VOICES)]
        voices, pauses = [*map(_without_ends, drawn)], [*map(_opening_pause, drawn)]
        surroundings = Surroundings.generate(
            voices, pauses, self.sounds.noises, self.sounds.rooms, rng
        )
        draw_foreign = self._foreign.draw if self._foreign else None
        draw_lone = self.draw_lone if self.has_lone_words else None
        return Augmenter(
            self.draw, self._inventory, surroundings, self._mix, draw_foreign, draw_lone
        )


def is_said_alone(item: Aligned) -> bool:
    """Whether the clip is a word or a short phrase, and no sentence."""
    units = item.utterance.units
    return sum(not unit.joined for unit in units) <= (1 if is_english(units[0].name) else 4)


def _as_filler(clip: Clip, inventory: Inventory) -> Aligned:
    speech = cached_speech(clip)
    if not speech.any():
        raise KoulingError("it holds no speech")
    utterance = Utterance(clip, (Unit(FILLER_UNIT),), int(speech.sum()))
    return Aligned(utterance, by_endpoints(speech, inventory.index[FILLER_UNIT]))


def _syllables(alignment: Alignment) -> list[tuple[int, ...]]:
    """Each syllable's last two units and its tone."""
    ends = np.flatnonzero(alignment.units == SILENCE_UNIT)[1:] - 1
    parts = np.stack(
        [alignment.units[ends - 1], alignment.units[ends], alignment.tones[ends]], axis=1
    )
    return list(map(tuple, parts.tolist()))


def _opening_pause(recording: Recording) -> Samples:
    """The sound of the room before the speech; empty if there is too little of it."""
    frames = int(
        np.argmax(recording.alignment.per_frame(recording.alignment.units) != SILENCE_UNIT)
    )
    return recording.samples[15 * HOP : (frames - 10) * HOP if frames > 55 else 0]


def _without_ends(recording: Recording) -> Samples:
    """A turn in a conversation: the speech with its inner pauses, and a little silence after."""
    speech = np.flatnonzero(recording.alignment.per_frame(recording.alignment.units))
    return (
        recording.samples[speech[0] * HOP : (speech[-1] + 40) * HOP]
        if len(speech)
        else recording.samples
    )
