import signal
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kouling.cli.devices import devices
from kouling.cli.options import (
    BaudOption,
    BundleOption,
    JsonOption,
    PlainOption,
    RateOption,
    SensitivityOption,
    SerialOption,
    SourceOption,
)
from kouling.cli.output import show, show_json, tell
from kouling.events import CommandEvent, Rejection

if TYPE_CHECKING:
    from kouling.listening.listener import Progress


def listen(
    bundle_path: BundleOption = None,
    speaker: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Use NAME.bundle from the folder -m, or from speakers/."),
    ] = None,
    adapt: Annotated[
        bool, typer.Option("--adapt", help="Adapt to the speaker as it listens. SIGUSR1 resets.")
    ] = False,
    source_name: SourceOption = None,
    rate: RateOption = None,
    realtime: Annotated[
        bool, typer.Option("--realtime", help="Play a file at the pace of speech.")
    ] = False,
    serial: SerialOption = None,
    baud: BaudOption = None,
    plain: PlainOption = None,
    sensitivity: SensitivityOption = None,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep each command's audio, as a corpus.")
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Say why speech was rejected.")
    ] = False,
    list_devices: Annotated[
        bool, typer.Option("--list-devices", help="List the microphones, and exit.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Listen to a microphone, a file or a pipe, and send each command to the robot."""
    if list_devices:
        return devices(as_json)

    from kouling.adaptation.speakers import speaker_bundle
    from kouling.listening.listener import Listener, Progress, Witness
    from kouling.recognizer import Recognizer
    from kouling.robot import LinkSettings, connect
    from kouling.sources import open_source
    from kouling_models.bundle import load_bundle

    bundle = load_bundle(bundle_path if speaker is None else speaker_bundle(speaker, bundle_path))
    printer = EventPrinter(as_json)
    recognizer = Recognizer(
        bundle,
        sensitivity=sensitivity,
        on_rejection=printer.on_rejection if verbose else None,
        adapt=adapt,
    )
    if (adapter := recognizer.adapter) and sys.platform != "win32":
        signal.signal(signal.SIGUSR1, lambda *_: adapter.reset())
    source = open_source(source_name, raw_rate=rate, realtime=realtime)
    progress = Progress()
    witnesses: list[Witness] = [printer]
    with ExitStack() as stack:
        stack.enter_context(closing(source))
        if save:
            from kouling.listening.saver import EventSaver

            witnesses.append(stack.enter_context(EventSaver(save, tell)))
        settings = LinkSettings(serial, baud, plain) if serial is not None else None
        robot = stack.enter_context(connect(settings, bundle.commands, tell))
        stack.callback(_tell_losses, progress)
        if sys.stderr.isatty() and (source.is_paced or source_name == "-"):
            from rich.console import Console
            from rich.live import Live

            from kouling.listening.view import StatusPanel

            panel = StatusPanel(source.name, progress, robot.link)
            witnesses.append(panel)
            stack.enter_context(
                Live(
                    panel,
                    console=Console(stderr=True, soft_wrap=True),
                    refresh_per_second=8,
                    transient=True,
                    redirect_stdout=sys.stdout.isatty(),
                )
            )
        Listener(recognizer, robot, tell, witnesses, progress).run(source)


class EventPrinter:
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json

    def on_audio(self, samples: object) -> None:
        pass

    def on_command(self, event: CommandEvent) -> None:
        if self._as_json:
            fields = ("command", "id", "start", "end", "decided", "confidence")
            show_json(event="command", **{name: getattr(event, name) for name in fields})
        else:
            show(f"{event.start:8.2f} s  {event.command} ({event.confidence:.2f})")

    def on_rejection(self, rejection: Rejection) -> None:
        nearest = f"; nearest is {rejection.candidate} ({rejection.confidence:.2f})"
        tell(
            f"{rejection.start:8.2f} s  rejected: {rejection.reason}"
            + (nearest if rejection.candidate else "")
        )


def _tell_losses(progress: "Progress") -> None:
    if progress.overruns or progress.dropped_commands:
        tell(
            f"Overruns: {progress.overruns} ({progress.lost_seconds:.1f} s of audio). "
            f"Commands dropped: {progress.dropped_commands}."
        )
