"""`kouling-host distil`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from kouling_host.cli.options import (
    DEFAULT_ENCODING,
    CommandsOption,
    CorporaArgument,
    EncodingOption,
    Layout,
    LayoutOption,
    ModelArgument,
)
from kouling_host.cli.outputs import check_model_output


def distil(
    model_name: ModelArgument,
    corpora: CorporaArgument,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The model to write.")
    ],
    commands: CommandsOption = None,
    noise: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Recordings of noise to train in.")
    ] = None,
    rooms: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Room responses to train in.")
    ] = None,
    epochs: Annotated[
        int, typer.Option(min=2, help="Hours of augmented speech to make and train on.")
    ] = 10,
    later_epochs: Annotated[
        int, typer.Option(min=0, help="More such hours, in which only the two passes learn.")
    ] = 6,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    encoding: EncodingOption = DEFAULT_ENCODING,
    layout: LayoutOption = Layout.AUTO,
) -> None:
    """Train Whisper small as a teacher for export --large, and both of a model's passes on it."""
    from kouling_host.acoustic.model import load_model
    from kouling_host.corpus import read_corpora
    from kouling_host.corpus.sounds import read_sounds
    from kouling_host.parallel import report
    from kouling_host.recipes import distil_model
    from kouling_host.training.network.settings import DistillationSettings
    from kouling_host.training.recordings import OwnSounds
    from kouling_models.commands.file import read_commands

    check_model_output(output)
    model = load_model(model_name)
    listed = read_commands(commands, encoding) if commands else model.commands
    distil_model(
        model,
        read_corpora(corpora, encoding, layout),
        OwnSounds(read_sounds(noise or []), read_sounds(rooms or [])),
        DistillationSettings(epochs, later_epochs),
        seed,
        lambda trained: replace(trained, commands=listed).save(output),
    )
    report(f"Wrote {output}")
