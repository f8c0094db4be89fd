"""Checks that a bundle's parts fit together, and that decoding it takes bounded memory."""

from typing import TYPE_CHECKING

import numpy as np

from kouling_models.checks.common import (
    MAX_PHRASES,
    check_commands,
    check_confidence_weights,
    check_front_end,
)
from kouling_models.checks.onnx_outline import read_outline
from kouling_models.checks.values import (
    TINY,
    WHOLE,
    check_array,
    check_count,
    check_number,
    require,
    up_to,
)
from kouling_models.graph import FIXED_COLUMNS, PAUSE, Graph

if TYPE_CHECKING:
    from kouling_models.bundle import Bundle, Timing

MAX_PLACES = 100_000
MAX_COLUMNS = 20_000
MAX_MEMORY_VALUES = 1_000_000
# The pause after a command, in hops. Past it the decision would have no frame left to wait for.
MAX_FORESIGHT = 21


def check_bundle(bundle: "Bundle") -> None:
    check_commands(bundle.commands)
    check_front_end(bundle.front_end)
    check_confidence_weights(bundle.confidence_weights)
    check_count("columns", bundle.columns, FIXED_COLUMNS, MAX_COLUMNS)
    _check_timing(bundle.timing)
    for name, value in vars(bundle.thresholds).items():
        check_number(f"thresholds.{name}", value, -100, 100)
    _check_graph(bundle.graph, len(bundle.commands.commands), bundle.columns)
    if (targets := bundle.feature_targets) is not None:
        check_array("feature_targets", targets, (bundle.columns, 2, bundle.front_end.dimension))
        require(targets[:, 1].min() >= TINY, "feature_targets has a variance that is not positive")
    _check_scorer(bundle)


def _check_timing(timing: "Timing") -> None:
    check_count("timing.stride", timing.stride, 1, 6)
    check_count("timing.block", timing.block, 3, 30)
    check_count("timing.longest_block", timing.longest_block, timing.block, 3000)
    check_count("timing.lookahead", timing.lookahead, 0, MAX_FORESIGHT // timing.stride + 1)
    check_count("timing.hindsight", timing.hindsight, 0, 60 // timing.stride)
    is_whole = timing.block % timing.stride == timing.longest_block % timing.block == 0
    require(is_whole, "its blocks do not hold whole frames")


def _check_graph(graph: Graph, commands: int, columns: int) -> None:
    (places,) = check_array("graph.unit", graph.unit, (up_to(MAX_PLACES),), WHOLE, PAUSE)
    (phrases,) = check_array("graph.command", graph.command, (up_to(MAX_PHRASES),), WHOLE)
    require(set(graph.command.tolist()) == set(range(commands)), "its graph has other commands")
    check_array("graph.bounds", graph.bounds, (phrases + 1,), WHOLE, 0, places)
    for name in ("log_stay", "log_leave"):
        check_array(f"graph.{name}", getattr(graph, name), (places,), high=0)
    for name in ("score_column", "unit_column", "tone_column"):
        check_array(f"graph.{name}", getattr(graph, name), (places,), WHOLE, 0, columns - 1)
    starts, ends = graph.bounds[:-1], graph.bounds[1:]
    is_divided = starts[0] == 0 and ends[-1] == places and (ends > starts).all()
    require(is_divided, "graph.bounds does not divide its places into phrases")
    # A phrase counts its units up from 0, and a pause lies only between two of them.
    spoken = graph.unit != PAUSE
    steps = np.diff(graph.unit[spoken], prepend=0)[~np.isin(np.flatnonzero(spoken), starts)]
    require(
        (graph.unit[starts] == 0).all()
        and spoken[ends - 1].all()
        and (spoken[:-1] | spoken[1:]).all()
        and ((steps == 0) | (steps == 1)).all(),
        "graph.unit is out of order",
    )


def _check_scorer(bundle: "Bundle") -> None:
    inputs, outputs = read_outline(bundle.scorer)
    timing = bundle.timing
    # Only a scorer that is always given one block may fix its number of frames.
    is_fixed = timing.longest_block == timing.block
    ends = [
        (inputs, timing.block, bundle.front_end.dimension, "take its front end's features"),
        (outputs, timing.block // timing.stride, bundle.columns, "give its graph's evidence"),
    ]
    for values, rows, width, duty in ends:
        allowed = [(None, width), (rows if is_fixed else None, width)]
        require(values and values[0].shape in allowed, f"its scorer does not {duty}")
    require(inputs[0].name == b"features", "its scorer's first input is not named features")
    memories = [value.shape for value in inputs[1:]]
    is_returned = memories == [value.shape for value in outputs[1:]]
    require(is_returned, "its scorer does not give back the memories that it takes")
    total = 0
    for shape in memories:
        require(len(shape) == 2 and all(shape), "its scorer has a memory of no fixed size")
        total += (shape[0] or 0) * (shape[1] or 0)
    require(
        total <= MAX_MEMORY_VALUES,
        f"its scorer's memories are over the limit of {MAX_MEMORY_VALUES:,} values",
    )
