"""A bundle: all that the robot needs to recognise one list of commands."""

import hashlib
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from kouling_models.arrays import Floats
from kouling_models.audio.reading import SAMPLE_RATE
from kouling_models.commands.command_set import CommandSet
from kouling_models.formats.bundle_migrations import from_format_1, from_format_2, from_format_3
from kouling_models.formats.checks.common import check_commands, check_front_end
from kouling_models.formats.checks.parts import (
    MAX_COLUMNS,
    MAX_LOOKAHEAD,
    check_confidence,
    check_graph,
    check_vocabulary,
)
from kouling_models.formats.checks.values import (
    TINY,
    WHOLE,
    check_array,
    check_count,
    check_texts,
    require,
)
from kouling_models.formats.confidence import Confidence
from kouling_models.formats.container import Arrays, Fields, FileFormat, prefixed, under
from kouling_models.formats.graph import FIXED_COLUMNS, Graph
from kouling_models.formats.vocabulary import Vocabulary
from kouling_models.front_end.features import HOP, FrontEnd

SHIPPED = Path(__file__).parents[1] / "shipped"
BUNDLE_FORMAT = FileFormat(
    "bundle",
    max_megabytes=128,
    max_header_megabytes=2,
    migrations=(from_format_1, from_format_2, from_format_3),
)


@dataclass(frozen=True)
class Timing:
    block: int  # a call of the first pass takes a multiple of this many feature frames
    longest_block: int  # and at most this many
    stride: int  # feature frames in one scored frame
    lookahead: int  # scored frames by which the first pass lags the audio
    vad_delay: int  # scored frames by which SPEECH_EARLIER lags the other columns

    @property
    def frame_seconds(self) -> float:
        return self.stride * HOP / SAMPLE_RATE

    def frames(self, seconds: float) -> int:
        return round(seconds / self.frame_seconds)


@dataclass(frozen=True, eq=False)
class Pass:
    """One way from samples to frame scores. The ONNX graphs may carry streaming state."""

    front_end: FrontEnd
    encoder: bytes  # features to hidden frames; empty if the head takes the features themselves
    head: bytes  # those to frame scores
    confidence: Confidence  # the second pass's weighs both passes
    unadapted: tuple[bytes, Confidence] | None = None  # the head and confidence before adaptation

    def before_adaptation(self) -> "Pass":
        head, confidence = self.unadapted or (self.head, self.confidence)
        return replace(self, head=head, confidence=confidence, unadapted=None)


@dataclass(frozen=True, eq=False, repr=False)
class Bundle:
    commands: CommandSet
    first: Pass
    second: Pass | None  # hears each candidate's whole utterance
    columns: int  # of the frame scores
    timing: Timing
    graph: Graph
    vocabulary: Vocabulary | None = None
    spellings: tuple[tuple[str, tuple[int, ...]], ...] = ()  # pinyin or phones, by units' numbers
    origin: str = ""
    speakers: tuple[str, ...] = ()  # digests of the names of those whom the model learnt from
    # (columns, 2, features) the mean and variance of each senone set's features, to adapt towards
    feature_targets: Floats | None = None

    @cached_property
    def checksum(self) -> str:
        """A short name for exactly this bundle."""
        header, arrays = self._contents()
        digest = hashlib.sha256(repr(header).encode())
        for array in arrays.values():
            digest.update(array.tobytes())
        return digest.hexdigest()[:12]

    @cached_property
    def unadapted(self) -> "Bundle | None":
        """It listens for stops beside an adapted bundle, so that adaptation can hide none."""
        if not (self.first.unadapted and self.stop_graph):
            return None
        first, second = (own and own.before_adaptation() for own in (self.first, self.second))
        return replace(self, first=first or self.first, second=second)

    @property
    def hearers(self) -> list["Bundle"]:
        return [self, self.unadapted] if self.unadapted else [self]

    @cached_property
    def stop_graph(self) -> Graph | None:
        return self._graph_of(stops=True)

    @cached_property
    def movement_graph(self) -> Graph | None:
        return self._graph_of(stops=False)

    def _graph_of(self, stops: bool) -> Graph | None:
        marked = np.array([command.stop == stops for command in self.commands.commands])
        return self.graph.only(marked) if marked.any() else None

    @cached_property
    def spelling_table(self) -> tuple[dict[tuple[int, ...], str], set[int]]:
        """The spellings by their units, and the units that end a syllable of two."""
        table = {units: text for text, units in self.spellings}
        return table, {units[-1] for units in table if len(units) > 1}

    def save(self, path: Path) -> None:
        BUNDLE_FORMAT.write(path, *self._contents())

    def _contents(self) -> tuple[Fields, Arrays]:
        header = {
            name: getattr(self, name) for name in ("columns", "spellings", "origin", "speakers")
        }
        header |= {"commands": self.commands.to_dict(), "timing": asdict(self.timing)}
        arrays = prefixed("graph", {f.name: getattr(self.graph, f.name) for f in fields(Graph)})
        for name, own in (("first", self.first), ("second", self.second)):
            header[name] = own and own.confidence.to_fields()
            if own:
                graphs = {n: np.frombuffer(getattr(own, n), np.uint8) for n in ("encoder", "head")}
                arrays |= prefixed(name, own.front_end.to_arrays() | graphs)
            if own and own.unadapted:
                arrays[f"{name}.unadapted"] = np.frombuffer(own.unadapted[0], np.uint8)
                header[f"unadapted_{name}"] = own.unadapted[1].to_fields()
        if self.vocabulary:
            arrays |= prefixed("vocabulary", self.vocabulary.to_arrays())
        if self.feature_targets is not None:
            arrays["feature_targets"] = self.feature_targets
        return header, arrays


def speaker_digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:8]


def load_bundle(path: Path | None = None) -> Bundle:
    """The bundle at `path`, or the shipped one of the ten Mandarin commands."""
    return BUNDLE_FORMAT.read(path or SHIPPED / "robot.bundle", _build)


def _build(header: Fields, arrays: Arrays) -> Bundle:
    def one_pass(name: str) -> Pass:
        own = under(name, arrays)
        graphs = (own["encoder"].tobytes(), own["head"].tobytes())
        old = header.get(f"unadapted_{name}")
        return Pass(
            FrontEnd.from_arrays(own),
            *graphs,
            Confidence.from_fields(header[name]),
            (own["unadapted"].tobytes(), Confidence.from_fields(old)) if old else None,
        )

    bundle = Bundle(
        commands=CommandSet.from_dict(header["commands"]),
        first=one_pass("first"),
        second=one_pass("second") if header["second"] else None,
        columns=header["columns"],
        timing=Timing(**header["timing"]),
        graph=Graph(**{f.name: arrays[f"graph.{f.name}"] for f in fields(Graph)}),
        vocabulary=Vocabulary.from_arrays(own) if (own := under("vocabulary", arrays)) else None,
        spellings=tuple((text, tuple(units)) for text, units in header["spellings"]),
        origin=header["origin"],
        speakers=tuple(header["speakers"]),
        feature_targets=arrays.get("feature_targets"),
    )
    _check(bundle)
    return bundle


def _check(bundle: Bundle) -> None:
    """That the parts fit together. Whether the ONNX graphs do shows when they first run."""
    check_commands(bundle.commands)
    for own in filter(None, (bundle.first, bundle.second)):
        check_front_end(own.front_end)
        check_confidence(own.confidence)
        check_confidence(own.before_adaptation().confidence)
    check_count("columns", bundle.columns, FIXED_COLUMNS, MAX_COLUMNS)
    check_graph(bundle.graph, bundle.commands, bundle.columns)
    if bundle.vocabulary:
        check_vocabulary(bundle.vocabulary, bundle.columns)
    texts = (text for text, _ in bundle.spellings)
    check_texts("its origin, a speaker or a spelling", bundle.origin, *bundle.speakers, *texts)
    numbers = np.array([0, *(unit for _, units in bundle.spellings for unit in units)])
    check_array("a spelling's unit", numbers, numbers.shape, WHOLE)
    if (targets := bundle.feature_targets) is not None:
        shape = (bundle.columns, 2, bundle.first.front_end.dimension)
        check_array("feature_targets", targets, shape)
        require(targets[:, 1].min() >= TINY, "feature_targets has a variance that is not positive")
    timing = bundle.timing
    check_count("timing.stride", timing.stride, 1, 6)
    check_count("timing.block", timing.block, 3, 30)
    check_count("timing.longest_block", timing.longest_block, timing.block, 3000)
    check_count("timing.lookahead", timing.lookahead, 0, MAX_LOOKAHEAD // timing.stride + 1)
    check_count("timing.vad_delay", timing.vad_delay, 0, 60 // timing.stride)
    is_whole = timing.block % timing.stride == timing.longest_block % timing.block == 0
    require(is_whole, "its blocks do not hold whole frames")
