"""`kouling-host study`."""

from pathlib import Path
from typing import Annotated

import typer

from kouling.cli.output import show, show_json
from kouling_host.cli.folders import check_folder
from kouling_host.cli.options import (
    DEFAULT_ENCODING,
    CommandsOption,
    CorpusArgument,
    EncodingOption,
    JsonOption,
    Layout,
    LayoutOption,
    SchedulerOption,
)
from kouling_host.study.design import Arm, Design, Experiment
from kouling_host.training.recipe import Recipe
from kouling_models.errors import KoulingError

_SUMMARY, _RUNS, _JOURNAL = "study.md", "runs.csv", "journal"


def study(
    context: typer.Context,
    corpus: CorpusArgument,
    test: Annotated[
        Path, typer.Option(metavar="CORPUS", help="Other speakers saying the commands.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Name it again to resume.")
    ],
    recipe: Annotated[Recipe, typer.Option()] = Design.recipe,
    commands: CommandsOption = None,
    experiment: Annotated[
        list[Experiment] | None, typer.Option(help="By default the paper's: all but pools.")
    ] = None,
    counts: Annotated[
        list[int] | None, typer.Option("-k", metavar="K", min=1, help="A number of speakers.")
    ] = None,
    method: Annotated[list[Arm] | None, typer.Option(help="A method to compare.")] = None,
    runs: Annotated[int, typer.Option(min=1, max=100, help="For each condition.")] = Design.runs,
    pools: Annotated[int, typer.Option(min=2, max=1000, help="Random pools.")] = Design.pools,
    states: Annotated[
        list[int] | None, typer.Option(min=1, max=40, help="To try; by default 5 to 9.")
    ] = None,
    components: Annotated[
        list[int] | None, typer.Option(min=1, max=64, help="To try; by default 5 to 9.")
    ] = None,
    speech: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", min=5, help="Train on this much from every speaker."),
    ] = None,
    recordings: Annotated[
        Path | None,
        typer.Option(metavar="CORPUS", help="What the chosen people record: train on this."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    as_json: JsonOption = False,
    scheduler: SchedulerOption = None,
    encoding: EncodingOption = DEFAULT_ENCODING,
    layout: LayoutOption = Layout.AUTO,
) -> None:
    """Run the paper's experiments on a corpus. Options that name one value can be repeated."""
    from kouling_host.clustering.centres import every_word
    from kouling_host.corpus import read_corpora
    from kouling_host.parallel import on_cluster, report
    from kouling_host.study import tables
    from kouling_host.study.experiments import Planner
    from kouling_host.study.forced_choice import ForcedChoice
    from kouling_host.study.journal import Journal
    from kouling_host.study.runs import perform
    from kouling_host.training.recipes import TrainingPlan
    from kouling_models.commands_file import read_commands
    from kouling_models.files import write_atomic

    check_folder(output, [corpus, test], (_SUMMARY, _RUNS), "study", tables.TITLE.encode())
    design = Design(
        recipe=recipe,
        experiments=tuple(dict.fromkeys(experiment or Design.experiments)),
        counts=tuple(counts or ()),
        arms=tuple(dict.fromkeys(method or ())),
        runs=runs,
        pools=pools,
        states=tuple(dict.fromkeys(states or Design.states)),
        components=tuple(dict.fromkeys(components or Design.components)),
        seconds=speech,
        seed=seed,
    )
    context.with_resource(on_cluster(scheduler))
    clips, test_clips = (read_corpora([path], encoding, layout) for path in (corpus, test))
    recorded = read_corpora([recordings], encoding, layout) if recordings else None
    if shared := {clip.speaker for clip in clips} & {clip.speaker for clip in test_clips}:
        raise KoulingError(
            f"{', '.join(sorted(shared)[:5])} would be both trained on and tested; "
            "test other speakers, or rename them if they are other people"
        )
    command_set = read_commands(commands, encoding) if commands else every_word(test_clips)
    training = TrainingPlan(recipe, command_set, seed=seed, calibrated=False)
    scorer = ForcedChoice(test_clips, command_set)
    journal = Journal(output.absolute() / _JOURNAL)  # workers may have another working folder
    planner = Planner(clips, recorded, design, training, journal)
    planned = [run for name in design.experiments for run in planner.runs(name)]
    if not planned:
        raise KoulingError("these experiments have no run to make")
    report(f"Training and testing {len(planned)} models")
    results = perform(planned, training, scorer, journal)
    rows = tables.summary_rows(results)
    description = (
        f"Recipe {recipe}. Forced choice among {len(command_set.commands)} commands, on "
        f"{len(scorer.clips)} clips by {len(results[0].total)} speakers. A command that lacks a "
        "sound counts as wrong. Intervals are 95%, over runs and test speakers."
    )
    page = "\n".join(tables.as_markdown(rows, description))
    write_atomic(output / _SUMMARY, f"{page}\n".encode())
    write_atomic(output / _RUNS, tables.runs_as_csv(results).encode("utf-8-sig"))
    if as_json:
        for row in rows:
            show_json(**row)
    else:
        show(*page.splitlines())
    report(f"Wrote {output / _SUMMARY} and {output / _RUNS}")
