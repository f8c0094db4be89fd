"""The `kouling` program."""

import io
import signal
import sys

import typer

from kouling.cli.demo import demo
from kouling.cli.devices import devices
from kouling.cli.doctor import doctor
from kouling.cli.field_test import field_test
from kouling.cli.listen import listen
from kouling.cli.output import tell
from kouling.cli.recognize import recognize
from kouling_bridge import LinkError
from kouling_models.errors import KoulingError

app = typer.Typer(
    help="Offline voice commands for robots.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo, recognize, listen, devices, doctor, field_test):
    app.command()(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    _unwind_on_signals()
    try:
        app(prog_name="kouling")
    except (KoulingError, LinkError) as error:
        tell(f"Error: {error}")
        sys.exit(1)


def _unwind_on_signals() -> None:
    """Leave as on Ctrl-C, so that the robot is told to stop. `nohup` still holds."""
    for name in ("SIGTERM", "SIGHUP", "SIGQUIT"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
