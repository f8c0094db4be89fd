"""Checks of a graph, a vocabulary and a confidence. They also bound the decoder's memory."""

import numpy as np

from kouling_models.commands.command_set import CommandSet
from kouling_models.formats.checks.values import WHOLE, check_array, check_number, require, up_to
from kouling_models.formats.confidence import MEASURES, Confidence
from kouling_models.formats.graph import FIXED_COLUMNS, FREE_COLUMNS, NEGATION, NONE, Graph
from kouling_models.formats.vocabulary import TONE_CHOICES, Vocabulary, WordList

MAX_STATES = 100_000
MAX_COLUMNS = 20_000
_MOST_PLAIN_STATES, _MOST_HALVES, _MOST_WORDS = 1000, 30_000, 200_000
# The pause after a command, in hops. Past it the decision would have no frame left to wait for.
MAX_LOOKAHEAD = 21


def check_confidence(confidence: Confidence) -> None:
    rows = [confidence.weights, confidence.stops, *confidence.rivals.values()]
    for weights in (row for row in rows if row is not None):
        check_array("confidence.weights", weights, (len(MEASURES),), low=-1e4, high=1e4)
    for name, value in vars(confidence.thresholds).items():
        check_number(f"thresholds.{name}", value, -100, 100)
    if confidence.english:
        check_confidence(confidence.english)


def check_graph(graph: Graph, commands: CommandSet, columns: int) -> None:
    def check(name: str, size: int | range, *limits: object) -> int:
        return check_array(f"graph.{name}", getattr(graph, name), (size,), *limits)[0]  # type: ignore[arg-type]

    count, most = len(commands.commands), up_to(MAX_STATES)
    nodes, states = check("command", most, WHOLE, NEGATION), check("begins_unit", most, ("bool",))
    check_array("graph.homophones", graph.homophones, (range(MAX_STATES), 2), WHOLE, 0)
    require((graph.homophones[:, 0] < nodes).all(), "a homophone in its graph has no node")
    listed = {*graph.command[graph.command >= 0].tolist(), *graph.homophones[:, 1].tolist()}
    require(listed == set(range(count)), "its graph has other commands")
    check("free_columns", range(0, FREE_COLUMNS + 1, FREE_COLUMNS), WHOLE, 0, columns - 1)
    check("counts_only_alone", nodes, ("bool",))
    check("is_english", states, ("bool",))
    arcs = check("source", most, WHOLE, 0, nodes - 1)
    check("target", arcs, WHOLE, 1, nodes - 1)
    check("amount", arcs, WHOLE)
    check("slot", arcs, WHOLE, NONE, max(len(command.slots) for command in commands.commands) - 1)
    check("bounds", arcs + 1, WHOLE, 0, states)
    for name in ("log_stay", "log_leave"):
        check(name, states, ("float32", "float64"), -1e4, 0)
    for name in ("score_column", "unit_column", "tone_column"):
        check(name, states, WHOLE, 0, columns - 1)
    is_divided = (
        graph.bounds[0] == 0 and graph.bounds[-1] == states and np.diff(graph.bounds).min() > 0
    )
    require(is_divided, "graph.bounds does not divide its states among its arcs")
    require(graph.begins_unit[graph.bounds[:-1]].all(), "an arc of its graph begins amid a unit")
    onward = graph.target[graph.target > graph.source]
    is_ordered = (np.diff(graph.source) >= 0).all() and (graph.target >= graph.source).all()
    require(is_ordered and graph.command[0] == NONE, "its graph's arcs are out of order")
    require(len(np.unique(onward)) == nodes - 1, "its graph has a node that no arc reaches")


def check_vocabulary(vocabulary: Vocabulary, columns: int) -> None:
    plain = vocabulary.plain_columns
    (count,) = check_array(
        "plain_columns", plain, (up_to(_MOST_PLAIN_STATES),), WHOLE, 0, columns - 1
    )
    check_array(
        "vocabulary.sounds", vocabulary.sounds, (columns,), WHOLE, 0, count * TONE_CHOICES - 1
    )
    require(columns >= FIXED_COLUMNS + TONE_CHOICES, "its vocabulary has no tones to listen to")
    for listed in vocabulary.lists.values():
        check_word_list(listed, count)


def check_word_list(listed: WordList, plain_states: int) -> None:
    check_array("a word list", listed.words, (2, up_to(_MOST_WORDS)), WHOLE, 0)
    for tree, ends in zip((listed.beginnings, listed.endings), listed.words, strict=True):
        nodes, _ = check_array("a word list's tree", tree, (up_to(_MOST_HALVES), 2), WHOLE, 0)
        parents, sounds = tree.T
        is_within = ends.max() < nodes and sounds.max() < plain_states * TONE_CHOICES
        is_tree = parents[0] == 0 and (parents[1:] < np.arange(1, nodes)).all()
        require(is_tree and is_within, "a word list's tree is out of order")
