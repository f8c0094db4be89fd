"""Putting a bundle together."""

from collections.abc import Sequence

from kouling_host.acoustic.model import Model
from kouling_host.adaptation.targets import feature_targets
from kouling_host.export.phrases import Phrase, spell_commands
from kouling_host.export.scorer import build_scorer
from kouling_host.export.scoring import scoring_for, thresholds_for, timing_for
from kouling_host.export.search_graph import compile_graph
from kouling_models.bundle import Bundle
from kouling_models.commands import CommandSet


def compile_bundle(
    model: Model,
    commands: CommandSet,
    *,
    quantised: bool = True,
    phrases: Sequence[Phrase] | None = None,
) -> Bundle:
    """`phrases` replaces the commands' own spelling."""
    scoring, timing = scoring_for(model), timing_for(model)
    graph, columns = compile_graph(
        model, phrases or spell_commands(commands, model.inventory), scoring
    )
    return Bundle(
        commands=commands,
        front_end=model.front_end,
        scorer=build_scorer(model, columns, scoring, quantised),
        columns=columns.count,
        timing=timing,
        graph=graph,
        confidence_weights=model.confidence_weights,
        thresholds=thresholds_for(model),
        feature_targets=feature_targets(model.space, columns) if model.space else None,
    )
