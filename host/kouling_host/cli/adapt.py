"""`kouling-host adapt`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kouling.cli.output import tell
from kouling_host.adaptation.method import Method
from kouling_host.cli.options import (
    DEFAULT_ENCODING,
    CommandsOption,
    CorpusArgument,
    EncodingOption,
    Layout,
    LayoutOption,
    ModelArgument,
)
from kouling_host.cli.outputs import check_model_output
from kouling_models.errors import KoulingError

if TYPE_CHECKING:
    from kouling_host.adaptation.pipeline import Outcome
    from kouling_models.manifest import Clip

_MOST_LISTED = 20


def adapt(
    model_name: ModelArgument,
    corpus: CorpusArgument,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The model to write.")
    ],
    method: Annotated[
        Method, typer.Option(help="auto combines the others, and keeps the old model if it must.")
    ] = Method.AUTO,
    speaker: Annotated[
        str | None, typer.Option(metavar="NAME", help="Needed if the corpus has several.")
    ] = None,
    commands: CommandsOption = None,
    unsupervised: Annotated[
        bool, typer.Option("--unsupervised", help="Ignore the texts; use confident results.")
    ] = False,
    incremental: Annotated[
        bool, typer.Option("--incremental", help="Hear each clip with the model adapted so far.")
    ] = False,
    encoding: EncodingOption = DEFAULT_ENCODING,
    layout: LayoutOption = Layout.AUTO,
) -> None:
    """Adapt a model to one speaker, from a few recordings."""
    from kouling_host.acoustic.model import load_model
    from kouling_host.adaptation.pipeline import AdaptationPlan, adapt_model
    from kouling_host.corpus import read_corpora
    from kouling_models.commands_file import read_commands

    check_model_output(output)
    model = load_model(model_name)
    if commands:
        model = replace(model, commands=read_commands(commands, encoding))
    clips = _clips_of(speaker, read_corpora([corpus], encoding, layout))
    plan = AdaptationPlan(method, unsupervised=unsupervised, incremental=incremental)
    outcome = adapt_model(model, clips, plan)
    outcome.model.save(output)
    _explain(outcome, method, output)


def _clips_of(speaker: str | None, clips: Sequence["Clip"]) -> list["Clip"]:
    from kouling_models.spelling import plain

    names = sorted({clip.speaker for clip in clips})
    found = [name for name in names if speaker is None or plain(name) == plain(speaker)]
    found = [speaker] if speaker in names and speaker is not None else found
    if len({plain(name) for name in found}) != 1:
        listed = ", ".join(names[:_MOST_LISTED]) + ", …" * (len(names) > _MOST_LISTED)
        problem = f"no speaker “{speaker}”" if speaker else f"{len(names)} speakers"
        raise KoulingError(f"the corpus has {problem}; choose one with --speaker: {listed}")
    return [clip for clip in clips if clip.speaker in found]


def _explain(outcome: "Outcome", method: Method, output: Path) -> None:
    for line in outcome.left_out[:_MOST_LISTED]:
        tell(f"Left out {line}")
    if len(outcome.left_out) > _MOST_LISTED:
        tell(f"Left out {len(outcome.left_out)} clips in all")
    if outcome.refusal:
        tell(f"Kept the old model: {outcome.refusal}. Wrote it unchanged to {output}")
        return
    tell(str(outcome.check or "One clip leaves none to check the result on"))
    if outcome.check and outcome.check.objection:
        tell(f"Warning: {outcome.check.objection}; method auto would have kept the old model")
    seconds = sum(take.seconds for take in outcome.takes)
    tell(f"Wrote {output}: {method}, on {seconds:.1f} s of speech in {len(outcome.takes)} clips")
