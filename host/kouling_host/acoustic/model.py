"""A trained model at full precision, and its file."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from kouling_host.acoustic.inventory import Inventory
from kouling_host.acoustic.migrations import from_format_1, from_format_2, from_format_3
from kouling_host.acoustic.mixtures import Mixtures
from kouling_host.acoustic.model_checks import check_model
from kouling_host.acoustic.network import STRIDE, Network, SecondPass
from kouling_host.acoustic.speaker_space import SpeakerSpace
from kouling_host.acoustic.teacher import Teacher
from kouling_host.lexicon.units import UnitKind
from kouling_models.arrays import Floats
from kouling_models.commands.command_set import CommandSet
from kouling_models.errors import KoulingError
from kouling_models.formats.bundle import SHIPPED
from kouling_models.formats.confidence import Confidence
from kouling_models.formats.container import Arrays, Fields, FileFormat, prefixed, under
from kouling_models.formats.vocabulary import WordList, lists_from_arrays, lists_to_arrays
from kouling_models.front_end.features import FrontEnd

MODEL_FORMAT = FileFormat(
    "model",
    max_megabytes=512,
    max_header_megabytes=32,
    migrations=(from_format_1, from_format_2, from_format_3),
)
SHIPPED_MODEL = "zh"
SHIPPED_NAMES = (SHIPPED_MODEL, "en")  # one model serves both languages


@dataclass(frozen=True)
class Provenance:
    recipe: str
    speakers: tuple[str, ...]
    hours: float  # of speech, without pauses


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """HMMs whose Gaussians score features, or a network's embeddings of them.

    With a network, each state has Gaussians of unit variance, and their weights include the
    state's prior, so that a softmax over them gives posteriors.
    """

    provenance: Provenance
    front_end: FrontEnd
    inventory: Inventory
    mixtures: Mixtures
    stay: Floats  # (states,) self-loop probabilities
    priors: Floats  # (states,) each state's share of the training frames
    confidence: Confidence
    network: Network | None = None
    second_pass: SecondPass | None = None
    teacher: Teacher | None = None
    word_lists: Mapping[str, WordList] = field(default_factory=dict)  # that the confidence weighs
    commands: CommandSet | None = None  # what `export` compiles unless it is told otherwise
    space: SpeakerSpace | None = None
    transform: Floats | None = None  # (F + 1, F) on a GMM's features, the last row an offset
    unadapted: "Model | None" = None  # as it was trained; its bundle's stops count too

    @property
    def stride(self) -> int:
        """Feature frames in each frame that the Gaussians score."""
        return STRIDE if self.network else 1

    def observations(self, features: Floats) -> Floats:
        """The frames that the Gaussians score, for one clip's `front_end` features."""
        if self.transform is not None:
            return features @ self.transform[:-1] + self.transform[-1]
        if self.network is None:
            return features
        network, ending = self.network, self.front_end.features(np.zeros(1, np.float32))
        padded = np.concatenate([features, ending.repeat(network.lookahead * STRIDE, axis=0)])
        return network.outputs(padded)[network.lookahead :, : network.embedding_size]

    def with_teacher(self) -> "Model":
        """With the teacher as its second pass. That downloads the teacher's pretrained weights."""
        if not (self.teacher and self.second_pass):
            raise KoulingError(
                "--large needs a model with a teacher, such as zh; `kouling-host distil` adds one"
            )
        return self._with_second_encoder(self.teacher.encoder())

    def _with_second_encoder(self, encoder: bytes) -> "Model":
        assert self.teacher and self.second_pass  # noqa: PT018
        second = SecondPass(self.second_pass.front_end, encoder, self.teacher.confidence)
        old = self.unadapted and self.unadapted._with_second_encoder(encoder)
        return replace(self, second_pass=second, teacher=None, unadapted=old)

    def save(self, path: Path) -> None:
        header, arrays = self._contents()
        if self.unadapted:
            old_header, old = self.unadapted._contents()
            shared = [n for n in old if n in arrays and np.array_equal(old[n], arrays[n])]
            header["unadapted"] = old_header | {"shared": shared}
            arrays |= prefixed("unadapted", {n: a for n, a in old.items() if n not in shared})
        MODEL_FORMAT.write(path, header, arrays)

    def _contents(self) -> tuple[Fields, Arrays]:
        inventory = _parts(self.inventory)
        header = {
            "provenance": asdict(self.provenance),
            "kind": inventory.pop("kind"),
            "units": inventory.pop("names"),
            "commands": self.commands.to_dict() if self.commands else None,
            "lookahead": self.network.lookahead if self.network else 0,
            "confidence": self.confidence.to_fields(),
            "second_pass": self.second_pass and self.second_pass.confidence.to_fields(),
            "teacher": self.teacher and self.teacher.to_fields(),
        }
        arrays = {
            **prefixed("front_end", self.front_end.to_arrays()),
            **prefixed("inventory", inventory),
            **prefixed("mixtures", _parts(self.mixtures)),
            **prefixed("network", _network_arrays(self.network) if self.network else {}),
            **prefixed("second_pass", _second_arrays(self.second_pass) if self.second_pass else {}),
            **prefixed("teacher", self.teacher.to_arrays() if self.teacher else {}),
            **prefixed("word_lists", lists_to_arrays(self.word_lists)),
            **prefixed("space", self.space.to_arrays() if self.space else {}),
            **({} if self.transform is None else {"transform": self.transform}),
            **{name: getattr(self, name) for name in _VECTORS},
        }
        return header, arrays


_VECTORS = ("stay", "priors")


def load_model(name: Path | str) -> Model:
    """The model at a path, or the shipped one if `name` is "zh" or "en"."""
    path = SHIPPED / "zh.model" if str(name) in SHIPPED_NAMES else Path(name)
    return MODEL_FORMAT.read(path, _build)


def _parts(record: Any) -> dict[str, Any]:
    return {part.name: getattr(record, part.name) for part in fields(record)}


def _network_arrays(network: Network) -> Arrays:
    encoder = np.frombuffer(network.encoder, np.uint8)
    return {"encoder": encoder, "exit": network.exit, "exit_bias": network.exit_bias}


def _second_arrays(second: SecondPass) -> Arrays:
    arrays = second.front_end.to_arrays() | {"encoder": np.frombuffer(second.encoder, np.uint8)}
    return arrays if second.tuning is None else arrays | {"tuning": second.tuning}


def _build(header: Fields, arrays: Arrays) -> Model:
    origin, old = header["provenance"], header.get("unadapted")
    first, second = under("network", arrays), under("second_pass", arrays)
    model = Model(
        provenance=Provenance(origin["recipe"], tuple(origin["speakers"]), origin["hours"]),
        front_end=FrontEnd.from_arrays(under("front_end", arrays)),
        inventory=Inventory(
            UnitKind(header["kind"]), tuple(header["units"]), **under("inventory", arrays)
        ),
        confidence=Confidence.from_fields(header["confidence"]),
        mixtures=Mixtures(**under("mixtures", arrays)),
        network=Network(
            first["encoder"].tobytes(), first["exit"], first["exit_bias"], header["lookahead"]
        )
        if first
        else None,
        second_pass=SecondPass(
            FrontEnd.from_arrays(second),
            second["encoder"].tobytes(),
            Confidence.from_fields(header["second_pass"]),
            second.get("tuning"),
        )
        if second
        else None,
        teacher=Teacher.from_parts(header["teacher"], teacher)
        if (teacher := under("teacher", arrays))
        else None,
        word_lists=lists_from_arrays(under("word_lists", arrays)),
        commands=CommandSet.from_dict(header["commands"]) if header["commands"] else None,
        space=SpeakerSpace.from_arrays(space) if (space := under("space", arrays)) else None,
        transform=arrays.get("transform"),
        unadapted=_build(old, {n: arrays[n] for n in old["shared"]} | under("unadapted", arrays))
        if old
        else None,
        **{name: arrays[name] for name in _VECTORS},
    )
    check_model(model)
    return model
