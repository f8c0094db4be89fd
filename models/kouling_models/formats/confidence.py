"""A learned confidence: weights on the measures of a match, and thresholds to go with them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from kouling_models.arrays import Floats
from kouling_models.formats.container import Fields

# GOP is goodness of pronunciation: a state's score against the best state's.
PASS_MEASURES = (
    "mean GOP",
    "worst GOP",
    "summed GOP",
    "worst unit posterior",
    "mean unit posterior",
    "mean tone posterior",
    "worst tone posterior",
    "mean consonant posterior",
    "worst GOP for the length",
    "own language",  # and not the other, in a model of two
)
# What the best path gains if it may differ from the command in one syllable or word.
RIVAL_MEASURES = (
    "one added inside",
    "one added at an end",
    "one changed",
    "one dropped",
    "any syllables, but one more",
    "any syllables, but one fewer",
)


def in_both_passes(names: tuple[str, ...]) -> tuple[str, ...]:
    return (*names, *(f"second pass's {name}" for name in names))


MEASURES = (
    "bias",
    "log of the units",
    *in_both_passes(PASS_MEASURES),
    "log of a unit's duration",
    "toneless",
    "English",
    "noise",
    "margin",
    "crowding",  # of a stop: from 0 between pauses, to 1 amid speech
    *in_both_passes(RIVAL_MEASURES),
    "another word",  # of the vocabulary, in the last pass
    "short",  # 1 if that was measured: for two Mandarin syllables, or up to two English words
)
ENGLISH, CROWDING, SHORT = map(MEASURES.index, ("English", "crowding", "short"))
# Some rivals are only for short commands, and some only for the others.
OTHER_SOUNDS, ANOTHER_WORD = OF_SHORT = "other sounds", "another word"
OF_LONGER = "changed", "dropped"
OF_ITS_LENGTH = *OF_SHORT, "changed"


@dataclass(frozen=True)
class Thresholds:
    """What a match needs at the default sensitivity. All but `tie` are log-odds."""

    movement: float
    stop_in_speech: float
    stop_alone: float
    value: float  # of each slot, on its own words
    tie: float  # the least margin in score over another command or value
    crowded: float = 0.0  # more for a movement that follows talk, or shares its breath


@dataclass(frozen=True, eq=False)
class Confidence:
    """Each row of weights turns the MEASURES into log-odds that a match is right."""

    weights: Floats  # against other sounds
    thresholds: Thresholds
    english: "Confidence | None" = None  # for mostly English matches, in a model of two languages
    # Against other phrases, such as its own words and one more. A movement must beat them all.
    rivals: Mapping[str, Floats] = field(default_factory=dict)
    stops: Floats | None = None  # against talk in either language; without it, `weights` serve

    @classmethod
    def accepting_all(cls) -> "Confidence":
        """That of a model which is not yet calibrated."""
        return cls(np.zeros(len(MEASURES)), Thresholds(-100, -100, -100, -100, 0))

    def for_language(self, values: Floats) -> "Confidence":
        return self.english if self.english and values[ENGLISH] > 0.5 else self

    def of(self, values: Floats) -> tuple[float, Thresholds]:
        """The log-odds of a match against other sounds, and the thresholds that apply to it."""
        own = self.for_language(values)
        return float(own.weights @ values), own.thresholds

    def against_rivals(self, values: Floats) -> dict[str, float]:
        """The log-odds against each kind of rival that the match has."""
        absent = OF_LONGER if values[SHORT] else OF_SHORT
        rows = self.for_language(values).rivals
        return {name: float(row @ values) for name, row in rows.items() if name not in absent}

    def of_stop(self, values: Floats) -> tuple[float, Thresholds]:
        own = self.for_language(values)
        return float((own.weights if own.stops is None else own.stops) @ values), own.thresholds

    def with_bias(self, change: float) -> "Confidence":
        """For movements alone, since nothing may make a stop harder to hear."""
        shift, english = weights_of({"bias": change}), self.english
        rivals = {name: row + shift * (name in OF_ITS_LENGTH) for name, row in self.rivals.items()}
        english = english and english.with_bias(change)
        return replace(self, weights=self.weights + shift, english=english, rivals=rivals)

    def to_fields(self) -> Fields:
        return {
            "weights": by_name(self.weights),
            "thresholds": asdict(self.thresholds),
            "english": self.english and self.english.to_fields(),
            "rivals": {name: by_name(weights) for name, weights in self.rivals.items()},
            "stops": None if self.stops is None else by_name(self.stops),
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> "Confidence":
        return cls(
            weights_of(fields["weights"]),
            Thresholds(**fields["thresholds"]),
            cls.from_fields(fields["english"]) if fields["english"] else None,
            {name: weights_of(weights) for name, weights in fields["rivals"].items()},
            None if fields["stops"] is None else weights_of(fields["stops"]),
        )


def by_name(weights: Floats) -> dict[str, float]:
    return {name: weight for name, weight in zip(MEASURES, weights.tolist(), strict=True) if weight}


def weights_of(named: Mapping[str, float]) -> Floats:
    """A measure that is not named has no weight."""
    if unknown := set(named) - set(MEASURES):
        raise ValueError(f"its confidence weighs an unknown measure, {min(unknown)}")
    return np.array([named.get(name, 0.0) for name in MEASURES], float)
