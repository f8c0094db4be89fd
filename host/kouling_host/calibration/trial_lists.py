"""Invented lists of commands, each with augmented speech to try it on."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from kouling_host.acoustic.model import Model
from kouling_host.augment.noise import add_noise, generated_noise, power
from kouling_host.calibration.confusions import Confusions
from kouling_host.calibration.near_misses import (
    Edit,
    Spelling,
    mispronounced,
    rival,
    words_of,
)
from kouling_host.calibration.trials import Saying, TrialList, distinct
from kouling_host.lexicon.units import FILLER_UNIT, Unit, UnitKind, is_english
from kouling_host.training.augmenter import lone_phrase, said_alone, without_long_ends
from kouling_host.training.pieces import Piece, Voice, joined, pause
from kouling_host.training.recordings import Recordings
from kouling_models.arrays import Samples

_SHORT_SAYINGS, _LONGER_SAYINGS = 40, 21  # in each list
_STRAYS, _MOST_PHRASES = 3, 2400
_USUAL_LENGTHS = {1: 0.14, 2: 0.56, 3: 0.2, 4: 0.1}  # in syllables or words
_RIVAL_LENGTHS = {2: 0.12, 3: 0.3, 4: 0.22, 5: 0.14, 7: 0.12, 12: 0.1}


class ListMaker:
    def __init__(self, recordings: Recordings, model: Model, seed: int) -> None:
        self._recordings, self._inventory = recordings, model.inventory
        self._knows_noise, rng = model.network is not None, np.random.default_rng(seed)
        self._augmenter = recordings.augmenter(rng)
        names = (name for name in self._inventory.names[1:] if name != FILLER_UNIT)
        is_of_words = self._inventory.kind is UnitKind.WORD
        self._words: list[Spelling] = [(Unit(name),) for name in names if is_of_words]
        self._phrases = [] if is_of_words else self._short_phrases(rng)
        self._confusions = None if is_of_words else Confusions(model, self._phrases)

    @property
    def is_english(self) -> bool:
        return 2 * sum(is_english(units[0].name) for units in self._phrases) > len(self._phrases)

    def of_movements(self, drawn: int, rng: np.random.Generator) -> TrialList:
        """Each saying is tried on itself, on near misses, and on the nearest of `drawn` phrases."""
        if self._words:
            kept = rng.permutation(len(self._words))[: -(-2 * len(self._words) // 3)]
            sayings = [self._lone(rng) for _ in range(30)]
            return TrialList([self._words[i] for i in kept], sayings)
        short = [self._with_strays(self._lone(rng), drawn, rng) for _ in range(_SHORT_SAYINGS)]
        longer = (self._lone(rng, _RIVAL_LENGTHS) for _ in range(_LONGER_SAYINGS))
        edited = [self._with_edits(saying, rng) for saying in longer]
        return TrialList.of([*short, *edited, *self._talk(1, rng)])

    def _with_strays(self, saying: Saying, drawn: int, rng: np.random.Generator) -> Saying:
        assert self._confusions
        strays, drawn = self._confusions.nearest(saying.samples, saying.said, drawn, _STRAYS, rng)
        # A command with a near neighbour in its list shows what the margin is worth.
        lists = [[saying.said, *strays[: rng.integers(2)]]]
        lists += [[self._mispronounced(saying, rng)]] * int(rng.integers(2))
        return replace(saying, lists=lists, strays=strays, drawn=drawn)

    def _with_edits(self, saying: Saying, rng: np.random.Generator) -> Saying:
        kinds = list(Edit) if self._inventory.kind is UnitKind.PHONE else []
        others = (self._phrases[n] for n in rng.integers(len(self._phrases), size=len(kinds)))
        edits = [rival(saying.said, *own, rng) for own in zip(kinds, others, strict=True)]
        commands = [saying.said, *edits, self._mispronounced(saying, rng)]
        return replace(saying, lists=[[own] for own in commands])

    def _mispronounced(self, saying: Saying, rng: np.random.Generator) -> Spelling:
        return mispronounced(saying.said, self._inventory, self._knows_noise, rng)

    def of_stops(self, stranger: "ListMaker", rng: np.random.Generator) -> TrialList:
        """Stops that are said alone and amid talk, and other speech in either language."""
        if self._words:
            return TrialList(self._words, [], are_stops=True)
        stops, said = zip(*(self._stop(n % 3, rng) for n in range(15)), strict=True)
        others = [
            saying
            for maker, count in ((self, 5), (stranger, 5))
            for saying in (*maker._talk(count, rng), *(maker._lone(rng) for _ in range(2 * count)))
        ]
        return TrialList(distinct(stops), [*said, *others], are_stops=True)

    def _lone(self, rng: np.random.Generator, lengths: dict[int, float] = _USUAL_LENGTHS) -> Saying:
        share_said_alone = 0.45 if lengths is _USUAL_LENGTHS else 0
        if self._words:
            piece = self._augmenter.word(rng)
        elif self._recordings.has_lone_words and rng.random() < share_said_alone:
            piece = said_alone(self._recordings.draw_lone(rng), rng)
        else:
            piece = self._cut(int(rng.choice([*lengths], p=[*lengths.values()])), rng)
        return self._saying([piece], rng)

    def _stop(self, crowded_sides: int, rng: np.random.Generator) -> tuple[Spelling, Saying]:
        """Alone, at one end of a short phrase, or thrown into another's talk."""
        for _ in range(20):
            if crowded_sides == 1:
                piece = self._cut(4, rng)
            elif self._recordings.has_lone_words and rng.random() < 0.5:
                piece = said_alone(self._recordings.draw_lone(rng), rng)
            else:
                piece = self._cut(int(rng.integers(1, 3)), rng)
            words = words_of(piece.alignment.spelling(self._inventory))
            count = 1 if len(words[0]) > 3 else 2
            stop = sum(words[:count] if rng.random() < 0.6 else words[-count:], ())
            if self._is_long_enough(stop):
                break
        if crowded_sides < 2:
            return stop, self._saying([piece], rng)
        talks = (lone_phrase(self._recordings.draw(rng), 4, None, rng) for _ in range(2))
        level = piece.samples.std() / np.float32(rng.uniform(0.8, 2))
        before, after = (
            replace(t, samples=t.samples * level / (t.samples.std() + 1e-6)) for t in talks
        )
        return stop, self._saying([before, without_long_ends(piece, 2), after], rng)

    def _cut(self, length: int, rng: np.random.Generator) -> Piece:
        recording = self._recordings.draw(rng)
        voice = Voice.draw(recording.pitch.median, rng) if rng.random() < 0.6 else None
        return lone_phrase(recording, length, voice, rng)

    def _saying(self, pieces: list[Piece], rng: np.random.Generator) -> Saying:
        whole = joined([pause(int(rng.integers(25, 60))), *pieces, pause(40)])
        return Saying(self._heard(whole, rng), whole.alignment.spelling(self._inventory))

    def _talk(self, count: int, rng: np.random.Generator) -> Iterator[Saying]:
        for _ in range(count):
            recording = self._recordings.draw(rng)
            samples = self._heard(Piece(recording.samples, recording.alignment), rng)
            yield Saying(samples, recording.alignment.spelling(self._inventory), is_talk=True)

    def _short_phrases(self, rng: np.random.Generator) -> list[Spelling]:
        """From the corpus: two syllables, or an English word or two of about that length."""
        phrases = []
        for words in map(words_of, self._recordings.spellings()):
            for at in range(len(words)):
                runs = (sum(words[at : at + length], ()) for length in (1, 2, 3))
                phrases += [*islice(filter(self._is_long_enough, runs), 1)]
        phrases = distinct(phrases or self._recordings.spellings())
        return [phrases[n] for n in rng.permutation(len(phrases))[:_MOST_PHRASES]]

    def _is_long_enough(self, units: Spelling) -> bool:
        return len(units) >= (2 if self._inventory.kind is UnitKind.SYLLABLE else 4)

    def _heard(self, dry: Piece, rng: np.random.Generator) -> Samples:
        if self._knows_noise and rng.random() < 0.6:
            return self._augmenter.heard(dry, rng).samples
        noise = generated_noise(len(dry.samples), rng)
        samples = add_noise(dry.samples, power(dry.samples), noise, rng.uniform(22, 40))
        return np.asarray(samples * np.float32(0.4) / (np.abs(samples).max() + np.float32(1e-6)))
