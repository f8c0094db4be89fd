from pathlib import Path
from typing import Annotated

import typer

from kouling.cli.options import BundleOption, ForcedOption, JsonOption, SensitivityOption
from kouling.cli.output import show, show_json, tell
from kouling_models.errors import KoulingError


def recognize(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="One utterance each.")],
    bundle_path: BundleOption = None,
    forced: ForcedOption = False,
    sensitivity: SensitivityOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say which command each audio file holds."""
    from kouling.recognizer import recognize_clip
    from kouling_models.audio import read_audio
    from kouling_models.bundle import load_bundle

    bundle = load_bundle(bundle_path)
    unreadable = 0
    for file in files:
        try:
            samples = read_audio(Path(file))
        except KoulingError as error:
            tell(f"Error: {error}")
            unreadable += 1
            continue
        result = recognize_clip(bundle, samples, forced=forced, sensitivity=sensitivity)
        if as_json:
            show_json(file=file, command=result.command, confidence=float(result.confidence))
        elif result.command is None:
            show(f"{file}: no command")
        else:
            show(f"{file}: {result.command} ({result.confidence:.2f})")
    if unreadable:
        raise typer.Exit(1)
