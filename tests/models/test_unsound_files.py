"""Models and bundles whose checksum is right, and whose content is not."""

import hashlib
import json
import subprocess
import sys
import zlib
from dataclasses import replace

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kouling.decoder.confidence import MEASURES
from kouling.recognizer import recognize_clip
from kouling_host.acoustic.model import MODEL_FORMAT, load_model
from kouling_host.export.compiler import compile_bundle
from kouling_models.bundle import BUNDLE_FORMAT, load_bundle
from kouling_models.checks.common import CONFIDENCE_MEASURES
from kouling_models.checks.onnx_outline import read_outline
from kouling_models.errors import KoulingError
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
    # Value before key, which no search for the usual bytes would find.
    graph.initializer[0].MergeFromString(b"\x6a\x0d\x12\x01w\x0a\x08location")


def with_loop(graph):
    body = onnx.helper.make_graph([], "body", [], [])
    graph.node.append(onnx.helper.make_node("Loop", [], ["out"], body=body))


BAD_BUNDLES = [
    ("thresholds.movement", float("nan"), "thresholds.movement is not a number"),
    ("thresholds.movement_in_talk", -1e999, "thresholds.movement_in_talk is not a number"),
    ("thresholds.tie", "3", "thresholds.tie is not a number"),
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
    ("timing.hindsight", -1, "timing.hindsight"),
    ("columns", 10**10, "columns"),
    ("columns", lambda columns: columns + 1, "its graph's evidence"),
    ("confidence_weights", lambda a: a[:-1], r"confidence_weights has shape \[8\], not \[9\]"),
    ("front_end.window", lambda a: a[:-1], "centred"),
    ("front_end.window", lambda a: a.astype(np.float64), "float64, not float32"),
    ("front_end.filterbank", np.negative, "negative"),
    ("front_end.cosines", lambda a: a[:, :-1], "its front end's features"),
    ("front_end.taps", np.ones((1, 100_001), np.float32), "front_end.taps has shape"),
    ("front_end.pitch_octaves", lambda a: a[:-1], "pitch_octaves has shape"),
    ("graph.unit", lambda a: a * 10**6, "out of order"),
    ("graph.unit", lambda a: np.append(a[:-1], -1), "out of order"),
    ("graph.log_stay", np.negative, "graph.log_stay has a value outside"),
    ("graph.score_column", lambda a: a + 1000, "graph.score_column has a value outside"),
    ("graph.bounds", lambda a: a[::-1], "graph.bounds"),
    ("graph.command", np.zeros_like, "other commands"),
    ("scorer", lambda a: a[:-40], "not an ONNX graph"),
    ("scorer", np.tile(np.uint8([8, 1]), 10**6), "too many parts"),
    ("scorer", resized(0, 6, ("input", 0)), "its front end's features"),
    ("scorer", resized(0, 9, ("input", 1)), "give back the memories"),
    ("scorer", resized(0, 10**12, ("input", 1), ("output", 1)), "limit of 1,000,000 values"),
    ("scorer", resized(0, -1, ("input", 1), ("output", 1)), "limit of 1,000,000 values"),
    ("scorer", in_scorer(stored_elsewhere), "another file"),
    ("scorer", in_scorer(with_loop), "never writes"),
    ("commands.commands.0.text", "a" * 2_000_000, "limit of 2 MB for the names"),
]
BAD_MODELS = [
    ("net", "lookahead", 7, "lookahead is not a whole number from 0 to 6"),
    ("net", "lookahead", 2.5, "lookahead"),
    ("net", "network.entry", lambda a: a[1:], "network.entry has shape"),
    ("net", "network.filters", lambda a: a[1:], "network.filters has shape"),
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


def test_the_checks_know_how_many_measures_there_are():
    assert len(MEASURES) == CONFIDENCE_MEASURES


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*/*.bundle")), ids=str)
def test_the_outline_is_what_onnx_reads(path):
    scorer = load_bundle(path).scorer
    graph = onnx.load_from_string(scorer).graph
    assert read_outline(scorer) == tuple(
        [
            (v.name.encode(), tuple(d.dim_value or None for d in v.type.tensor_type.shape.dim))
            for v in values
        ]
        for values in (graph.input, graph.output)
    )


def test_an_older_version_number_on_a_newer_file_changes_nothing(tmp_path):
    content = (NEWEST / "net.model").read_bytes().split(b" ", 3)
    (tmp_path / "m").write_bytes(b" ".join([*content[:2], b"1", content[3]]))
    assert load_model(tmp_path / "m").network.lookahead == 6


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


@given(st.data())
def test_a_damaged_scorer_gives_an_outline_or_a_message(tmp_path_factory, data):
    bundle, path = load(NEWEST / "gmm.bundle"), tmp_path_factory.getbasetemp() / "damaged"
    place = data.draw(st.integers(0, len(bundle.scorer)))
    scorer = bundle.scorer[:place] + data.draw(st.binary(max_size=3)) + bundle.scorer[place + 2 :]
    replace(bundle, scorer=scorer).save(path)
    try:
        inputs, _ = read_outline(load_bundle(path).scorer)
    except KoulingError:
        return
    assert inputs[0] == (b"features", (None, 39))


CAPPED = """
import resource, sys
from pathlib import Path
from kouling_models.bundle import load_bundle
from kouling_models.errors import KoulingError

in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
for spare, name in zip(sys.argv[1::2], sys.argv[2::2]):
    resource.setrlimit(resource.RLIMIT_AS, (in_use + int(spare) * 10**6, resource.RLIM_INFINITY))
    try:
        print(len(load_bundle(Path(name)).scorer) // 10**6, "MB loaded")
    except KoulingError as error:
        print(error)
"""


def test_the_limits_hold_under_a_cap_on_memory(tmp_path):
    require(sys.platform == "linux", "Linux")

    def padded(graph):
        graph.initializer.append(onnx.numpy_helper.from_array(np.zeros(63_900_000, np.uint8)))

    largest = altered(tmp_path, "gmm.bundle", "scorer", in_scorer(padded))
    packer = zlib.compressobj(1)
    zeros = packer.compress(bytes(10**7)) + packer.flush(zlib.Z_FULL_FLUSH)
    more = packer.compress(bytes(10**7)) + packer.flush(zlib.Z_FULL_FLUSH)
    bomb = write_packed(tmp_path / "bomb.bundle", zeros + 400 * more)
    lists = write_packed(tmp_path / "lists.bundle", zlib.compress(b"[" + b"[]," * 10**7 + b"\n", 1))
    with (huge := tmp_path / "huge.bundle").open("wb") as stream:
        stream.truncate(10**10)
    cases = [(200, largest), (200, bomb), (200, lists), (20, huge), (20, largest)]
    arguments = [str(part) for case in cases for part in case]
    output = subprocess.check_output([sys.executable, "-c", CAPPED, *arguments], text=True)
    expected = ["63 MB loaded", "of 64 MB", "of 2 MB", "of 64 MB", "not enough memory"]
    for line, message in zip(output.splitlines(), expected, strict=True):
        assert message in line
