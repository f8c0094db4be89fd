"""Putting a bundle together."""

from importlib.metadata import version

import numpy as np

from kouling_host.acoustic.model import Model
from kouling_host.acoustic.quantising import with_int8_products
from kouling_host.export.feature_targets import feature_targets
from kouling_host.export.head import first_head, second_head
from kouling_host.export.listing import with_readings
from kouling_host.export.scoring import timing_for
from kouling_host.export.search_graph import FIRST_SENONE_COLUMN, Columns, compile_graph
from kouling_host.export.vocabulary import plain_states
from kouling_host.grammar import compile_commands
from kouling_host.lexicon.spellings import spellings_of
from kouling_host.lexicon.units import UnitKind, is_english
from kouling_models.commands.command_set import CommandSet
from kouling_models.formats.bundle import Bundle, Pass, speaker_digest
from kouling_models.formats.graph import Graph
from kouling_models.formats.vocabulary import ENGLISH_WORDS, TONE_CHOICES, Vocabulary


def compile_bundle(
    model: Model,
    commands: CommandSet,
    *,
    quantised: bool = True,
    small: bool = False,
    large: bool = False,
) -> Bundle:
    """`small` leaves out any second pass, and `large` takes the teacher for it."""
    compiled = compile_commands(commands, model.inventory)
    states, listed = compile_graph(model, compiled.graph), with_readings(compiled)
    return assemble_bundle(model, listed, states, quantised=quantised, small=small, large=large)


def assemble_bundle(
    model: Model,
    commands: CommandSet,
    states: tuple[Graph, Columns],
    *,
    quantised: bool = True,
    small: bool = False,
    large: bool = False,
) -> Bundle:
    """The same, for commands whose graph is compiled already."""
    model, (graph, columns) = model.with_teacher() if large else model, states
    inventory, origin = model.inventory, model.provenance
    encoder = model.network.encoder if model.network else b""
    encoder = with_int8_products(encoder) if encoder and quantised else encoder
    second = None if small else model.second_pass
    passes = " with a second pass" if second else ""
    old, old_second = model.unadapted, model.unadapted and model.unadapted.second_pass
    return Bundle(
        commands=commands,
        first=Pass(
            model.front_end,
            encoder,
            first_head(model, columns, quantised),
            model.confidence,
            (first_head(old, columns, quantised), old.confidence) if old else None,
        ),
        second=Pass(
            second.front_end,
            second.encoder,
            second_head(model, columns),
            second.confidence,
            (second_head(old, columns), old_second.confidence) if old and old_second else None,
        )
        if second
        else None,
        columns=columns.count,
        timing=timing_for(model),
        graph=graph,
        vocabulary=_vocabulary(model, columns),
        spellings=spellings_of(inventory.names) if inventory.kind is UnitKind.PHONE else (),
        origin=(
            f"kouling {version('kouling')}, recipe {origin.recipe}{passes}, "
            f"from {origin.hours:.1f} h of speech by {len(origin.speakers):,} speakers"
        ),
        speakers=tuple(sorted(map(speaker_digest, origin.speakers))),
        feature_targets=feature_targets(model.space, columns) if model.space else None,
    )


def _vocabulary(model: Model, columns: Columns) -> Vocabulary | None:
    """In the languages of the commands."""
    languages = {is_english(name) for name, _ in [*columns.plain][1:]}
    lists = {k: own for k, own in model.word_lists.items() if (k == ENGLISH_WORDS) in languages}
    if not lists:
        return None
    plain, shown = (
        plain_states(model.inventory),
        dict(zip(columns.plain, columns.plain_columns, strict=True)),
    )
    numbers = {state: number for number, own in enumerate(plain.values()) for state in own}
    sounds = np.zeros(columns.count, np.int32)
    sounds[FIRST_SENONE_COLUMN:][: len(columns.senones)] = [
        numbers[own.states[0]] * TONE_CHOICES + own.tone for own in columns.senones
    ]
    return Vocabulary(lists, np.array([shown.get(place, 0) for place in plain]), sounds)
