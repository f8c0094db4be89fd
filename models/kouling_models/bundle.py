"""A bundle: all that the robot needs to recognise one list of commands."""

import hashlib
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from kouling_models.arrays import Floats
from kouling_models.audio import SAMPLE_RATE
from kouling_models.checks.bundle import check_bundle
from kouling_models.commands import CommandSet
from kouling_models.container import Arrays, Fields, FileFormat, prefixed, under
from kouling_models.front_end import HOP, FrontEnd
from kouling_models.graph import Graph

SHIPPED = Path(__file__).parent / "shipped"


def _from_format_1(fields: Fields) -> Fields:
    """Its scorer takes blocks of one size, and its movement threshold holds everywhere."""
    timing, thresholds = fields["timing"], fields["thresholds"]
    return fields | {
        "timing": {"longest_block": timing["block"]} | timing,
        "thresholds": {"movement_in_talk": thresholds["movement"]} | thresholds,
    }


BUNDLE_FORMAT = FileFormat(
    "bundle", max_megabytes=64, max_header_megabytes=2, migrations=(_from_format_1,)
)


@dataclass(frozen=True)
class Timing:
    block: int  # a call of the scorer takes a multiple of this many feature frames
    longest_block: int  # and at most this many
    stride: int  # feature frames in one scored frame
    lookahead: int  # scored frames by which the evidence lags the audio
    hindsight: int  # scored frames by which SPEECH_EARLIER lags the rest of the evidence

    @property
    def frame_seconds(self) -> float:
        return self.stride * HOP / SAMPLE_RATE

    def frames(self, seconds: float) -> int:
        return round(seconds / self.frame_seconds)


@dataclass(frozen=True)
class Thresholds:
    """What a match needs at the default sensitivity. All but the last are log-odds."""

    movement: float  # unhurried, well apart from other speech, and like no other command
    movement_in_talk: float  # just after other speech; the rest need halfway between
    stop_in_speech: float
    stop_alone: float
    tie: float  # the least lead in score over another command


@dataclass(frozen=True, eq=False)
class Bundle:
    commands: CommandSet
    front_end: FrontEnd
    scorer: bytes  # ONNX: features and memories to evidence and the next memories
    columns: int  # of evidence
    timing: Timing
    graph: Graph
    confidence_weights: Floats  # turn a match's measures into log-odds that it is right
    thresholds: Thresholds
    # (columns, 2, features) the mean and variance of the features of each sound, to adapt towards
    feature_targets: Floats | None = None

    @cached_property
    def checksum(self) -> str:
        """A short name for exactly this bundle."""
        fields, arrays = self._contents()
        parts = [repr(fields).encode(), *(array.tobytes() for array in arrays.values())]
        return hashlib.sha256(b"".join(parts)).hexdigest()[:12]

    def without_wake_word(self) -> "Bundle":
        """For scoring clips, each of which holds one command."""
        if self.commands.wake_word is None:
            return self
        return replace(self, commands=replace(self.commands, wake_word=None))

    def save(self, path: Path) -> None:
        BUNDLE_FORMAT.write(path, *self._contents())

    def _contents(self) -> tuple[Fields, Arrays]:
        fields = {
            "commands": self.commands.to_dict(),
            "columns": self.columns,
            "timing": asdict(self.timing),
            "thresholds": asdict(self.thresholds),
        }
        return fields, {
            **prefixed("front_end", self.front_end.to_arrays()),
            **prefixed("graph", vars(self.graph)),
            "confidence_weights": self.confidence_weights,
            "scorer": np.frombuffer(self.scorer, np.uint8),
            **({} if self.feature_targets is None else {"feature_targets": self.feature_targets}),
        }


def load_bundle(path: Path | None = None) -> Bundle:
    """The bundle at `path`, or the shipped one of the ten Mandarin commands."""
    return BUNDLE_FORMAT.read(path or SHIPPED / "robot.bundle", _build)


def _build(fields: Fields, arrays: Arrays) -> Bundle:
    bundle = Bundle(
        commands=CommandSet.from_dict(fields["commands"]),
        front_end=FrontEnd.from_arrays(under("front_end", arrays)),
        scorer=arrays["scorer"].tobytes(),
        columns=fields["columns"],
        timing=Timing(**fields["timing"]),
        graph=Graph(**under("graph", arrays)),
        confidence_weights=arrays["confidence_weights"],
        thresholds=Thresholds(**fields["thresholds"]),
        feature_targets=arrays.get("feature_targets"),
    )
    check_bundle(bundle)
    return bundle
