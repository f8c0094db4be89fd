"""Models and bundles whose checksum is right, and whose content is not."""

import hashlib
import json
import subprocess
import sys
import zlib

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kouling.recognizer import Recognizer, recognize_clip
from kouling_host.acoustic.model import MODEL_FORMAT, load_model
from kouling_host.export.compiler import compile_bundle
from kouling_models.errors import KoulingError
from kouling_models.formats.bundle import BUNDLE_FORMAT, SHIPPED, load_bundle
from requirements import require
from stored import FIXTURES, takes

NEWEST = max(FIXTURES.glob("format-*"), key=lambda path: int(path.name.split("-")[1]))
NAMES = ["gmm.bundle", "net.bundle", "gmm.model", "net.model"]
SOUND = takes(NEWEST)[0]


def file_format(name):
    return MODEL_FORMAT if name.endswith("model") else BUNDLE_FORMAT


def load(path):
    return load_model(path) if path.suffix == ".model" else load_bundle(path)


def contents(name):
    return file_format(name).read(NEWEST / name, lambda *both: both)


def write_packed(path, packed):
    kind, digest = file_format(path.name), hashlib.sha256(packed).hexdigest()
    path.write_bytes(f"kouling {kind.kind} {kind.version} {digest}\n".encode() + packed)
    return path


def altered(folder, name, key, change):
    """A copy in which the array `key`, or the field at that dotted path, has had `change`."""
    fields, arrays = contents(name)
    holder, last = arrays, key
    if key not in arrays:
        *parents, last = [int(part) if part.isdigit() else part for part in key.split(".")]
        holder = fields
        for parent in parents:
            holder = holder[parent]
    holder[last] = change(holder[last]) if callable(change) else change
    index = [[name, array.dtype.str, array.shape] for name, array in arrays.items()]
    header = json.dumps({"fields": fields, "arrays": index}).encode()
    body = b"".join([header, b"\n", *(array.tobytes() for array in arrays.values())])
    return write_packed(folder / name, zlib.compress(body, 1))


def in_scorer(change):
    def changed(array):
        model = onnx.load_from_string(array.tobytes())
        change(model.graph)
        return np.frombuffer(model.SerializeToString(), np.uint8)

    return changed


def resized(axis, size, *places):
    def change(graph):
        for side, index in places:
            getattr(graph, side)[index].type.tensor_type.shape.dim[axis].dim_value = size

    return in_scorer(change)


def stored_elsewhere(graph):
    onnx.external_data_helper.set_external_data(
        graph.initializer[0], "w", 0, len(graph.initializer[0].raw_data)
    )
    graph.initializer[0].ClearField("raw_data")


BAD_BUNDLES = [
    ("first.thresholds.movement", float("nan"), "thresholds.movement is not a number"),
    ("first.thresholds.value", -1e999, "thresholds.value is not a number"),
    ("first.thresholds.tie", "3", "thresholds.tie is not a number"),
    ("commands.sensitivity", 50, "sensitivity is not a number from 0 to 1"),
    ("commands.commands.1.sensitivity", float("nan"), "sensitivity of command 7"),
    ("commands.commands.0.stop", "false", "stop of command 1"),
    ("commands.commands.0.id", 0, "a command's id"),
    ("commands.commands.0.id", 7, "the same id"),
    ("commands.wake_word", "robot", "wake word"),
    ("commands.wake_seconds", 1e999, "wake_seconds"),
    ("timing.stride", 0, "timing.stride"),
    ("timing.block", 4, "whole frames"),
    ("timing.block", 3 * 10**9, "timing.block"),
    ("timing.lookahead", 9, "timing.lookahead"),
    ("timing.vad_delay", -1, "timing.vad_delay"),
    ("columns", 10**10, "columns"),
    ("second.weights", {"luck": 1.0}, "unknown measure"),
    ("second.rivals", {"changed": {"bias": 1e9}}, "confidence.weights has a value outside"),
    ("graph.homophones", np.array([[10**6, 0]]), "a homophone"),
    ("graph.free_columns", np.arange(10) * 1000, "graph.free_columns has a value outside"),
    ("first.window", lambda a: a[:-1], "centred"),
    ("first.window", lambda a: a.astype(np.float64), "float64, not float32"),
    ("first.filterbank", np.negative, "negative"),
    ("first.taps", np.ones((1, 100_001), np.float32), "front_end.taps has shape"),
    ("first.pitch_octaves", lambda a: a[:-1], "pitch_octaves has shape"),
    ("graph.source", lambda a: a + 1 - (a > 0), "graph"),
    ("graph.target", np.ones_like, "no arc reaches"),
    ("graph.slot", np.zeros_like, "graph.slot has a value outside"),
    ("graph.log_stay", np.negative, "graph.log_stay has a value outside"),
    ("graph.score_column", lambda a: a + 1000, "graph.score_column has a value outside"),
    ("graph.bounds", lambda a: a[::-1], "graph.bounds"),
    ("graph.command", np.zeros_like, "other commands"),
    ("commands.commands.0.text", "a" * 2_000_000, "limit of 2 MB for the names"),
]
BAD_MODELS = [
    ("net", "lookahead", 9, "lookahead is not a whole number from 0 to 8"),
    ("net", "lookahead", 2.5, "lookahead"),
    ("net", "network.exit", lambda a: a[1:], "encoder's output has shape"),
    ("net", "network.exit", lambda a: a[:, :7], "network.exit has shape"),
    ("net", "mixtures.means", lambda a: a[:, 1:], "mixtures.means has shape"),
    ("gmm", "mixtures.variances", np.zeros_like, "mixtures.variances has a value outside"),
    ("gmm", "mixtures.bounds", lambda a: a[::-1], "mixtures.bounds"),
    ("gmm", "mixtures.bounds", lambda a: a * 1.0, "mixtures.bounds is float64"),
    ("gmm", "inventory.tying", lambda a: a * 10**6, "inventory.tying has a value outside"),
    ("gmm", "inventory.tying", lambda a: a[::-1], "silence has no state of its own"),
    ("gmm", "inventory.tying", lambda a: a.repeat(2, axis=2), "inventory.tying has shape"),
    ("gmm", "inventory.lengths", lambda a: a * 10**6, "inventory.lengths"),
    ("gmm", "units", lambda names: names[:-1], "inventory.lengths has shape"),
    ("gmm", "stay", np.ones_like, "stay has a value outside"),
    ("gmm", "priors", np.zeros_like, "priors has a value outside"),
    ("gmm", "transform", lambda a: a[1:], "transform has shape"),
    ("gmm", "space.sat.variances", np.negative, "space.sat.variances"),
    ("gmm", "space.sounds", lambda a: a + 1, "space.voices has shape"),
    ("gmm", "commands.sensitivity", float("nan"), "sensitivity"),
]
BAD = [("net.bundle", *case) for case in BAD_BUNDLES]
BAD += [(f"{kind}.model", *case) for kind, *case in BAD_MODELS]


@pytest.mark.parametrize(
    ("name", "key", "change", "message"), BAD, ids=[f"{name} {key}" for name, key, *_ in BAD]
)
def test_the_fault_is_named(tmp_path, name, key, change, message):
    with pytest.raises(KoulingError, match=f"{name} .*{message}"):
        load(altered(tmp_path, name, key, change))


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("plain_columns", lambda a: a + 10_000, "plain_columns has a value outside"),
        ("sounds", lambda a: a[1:], "vocabulary.sounds has shape"),
        ("lists.English.words", lambda a: a * 2, "out of order"),
        ("lists.English.beginnings", lambda a: a[::-1].copy(), "out of order"),
        ("lists.English.endings", lambda a: a * [1, 100], "out of order"),
    ],
)
def test_an_unsound_vocabulary_is_named(tmp_path, key, change, message):
    fields, arrays = BUNDLE_FORMAT.read(SHIPPED / "robot-en.bundle", lambda *both: both)
    arrays[f"vocabulary.{key}"] = change(arrays[f"vocabulary.{key}"])
    BUNDLE_FORMAT.write(tmp_path / "bundle", fields, arrays)
    with pytest.raises(KoulingError, match=message):
        load_bundle(tmp_path / "bundle")


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("columns", lambda columns: columns + 1, "unusable scores"),
        ("first.cosines", lambda a: a[:, :-1], "scorer fails"),
        ("first.head", lambda a: a[:-40], "cannot load"),
        ("second.encoder", lambda a: a[:-40], "cannot load"),
        ("second.cosines", lambda a: a[:, :-1], "scorer fails"),
        ("first.encoder", resized(0, 10**12, ("input", 1)), "at most 1,000,000 values"),
        ("first.head", in_scorer(stored_elsewhere), "cannot load"),
    ],
)
def test_a_scorer_that_does_not_fit_is_refused_before_listening(
    tmp_path, monkeypatch, key, change, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "w").write_bytes(bytes(10**5))
    with pytest.raises(KoulingError, match=message):
        Recognizer(altered(tmp_path, "net.bundle", key, change))


def dotted_paths(value, path=""):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in items:
        yield f"{path}{key}"
        if isinstance(item, dict | list):
            yield from dotted_paths(item, f"{path}{key}.")


ODD_FIELDS = [None, True, -1, 0, 1, 2, 6, 0.5, 10**30, float("nan"), "", "up", [], [1], {}]
ODD_ARRAYS = [
    np.negative,
    np.zeros_like,
    np.ravel,
    np.transpose,
    lambda a: a[:0],
    lambda a: a[1:],
    lambda a: a[..., 1:],
    lambda a: a[::-1],
    lambda a: a[None],
    lambda a: a.ravel()[0].reshape(()),
    lambda a: a.repeat(2, axis=-1),
    lambda a: a + 1,
    lambda a: a * np.float32(1e4),
    lambda a: a > 0,
    lambda a: a.astype(np.int16),
    lambda a: a.astype(np.float64),
]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=100)
@given(st.data())
def test_any_one_change_is_refused_or_can_be_listened_with(tmp_path_factory, name, data):
    fields, arrays = contents(name)
    key = data.draw(st.sampled_from([*arrays, *dotted_paths(fields)]))
    change = data.draw(st.sampled_from(ODD_ARRAYS if key in arrays else ODD_FIELDS))
    try:
        bundle = loaded = load(altered(tmp_path_factory.getbasetemp(), name, key, change))
        if name.endswith("model"):
            bundle = compile_bundle(loaded, load(NEWEST / name).commands)
        results = [recognize_clip(bundle, SOUND, forced=forced) for forced in (False, True)]
    except KoulingError:
        return
    assert all(0 <= result.confidence <= 1 for result in results)


CAPPED = """
import resource, sys
from pathlib import Path
from kouling_models.formats.bundle import load_bundle
from kouling_models.errors import KoulingError

in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
for spare, name in zip(sys.argv[1::2], sys.argv[2::2]):
    resource.setrlimit(resource.RLIMIT_AS, (in_use + int(spare) * 10**6, resource.RLIM_INFINITY))
    try:
        print(len(load_bundle(Path(name)).first.head) // 10**6, "MB loaded")
    except KoulingError as error:
        print(error)
"""


def test_the_limits_hold_under_a_cap_on_memory(tmp_path):
    require(sys.platform == "linux", "Linux")

    def padded(graph):
        graph.initializer.append(onnx.numpy_helper.from_array(np.zeros(127_900_000, np.uint8)))

    largest = altered(tmp_path, "gmm.bundle", "first.head", in_scorer(padded))
    packer = zlib.compressobj(1)
    zeros = packer.compress(bytes(10**7)) + packer.flush(zlib.Z_FULL_FLUSH)
    more = packer.compress(bytes(10**7)) + packer.flush(zlib.Z_FULL_FLUSH)
    bomb = write_packed(tmp_path / "bomb.bundle", zeros + 400 * more)
    lists = write_packed(tmp_path / "lists.bundle", zlib.compress(b"[" + b"[]," * 10**7 + b"\n", 1))
    with (huge := tmp_path / "huge.bundle").open("wb") as stream:
        stream.truncate(10**10)
    cases = [(400, largest), (400, bomb), (200, lists), (20, huge), (20, largest)]
    arguments = [str(part) for case in cases for part in case]
    output = subprocess.check_output([sys.executable, "-c", CAPPED, *arguments], text=True)
    expected = ["127 MB loaded", "of 128 MB", "of 2 MB", "of 128 MB", "not enough memory"]
    for line, message in zip(output.splitlines(), expected, strict=True):
        assert message in line
