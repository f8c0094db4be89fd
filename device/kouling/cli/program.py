"""What `kouling` and `kouling-host` share: how they are set up, and how they fail."""

import io
import sys
from collections.abc import Callable, Mapping
from typing import NoReturn

import typer

from kouling.cli.output import tell
from kouling_bridge import LinkError
from kouling_models.errors import KoulingError


def run_program(name: str, summary: str, commands: Mapping[str, Callable[..., None]]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    app = typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for word, command in commands.items():
        app.command(word)(command)
    try:
        app(prog_name=name)
    except (KoulingError, LinkError) as error:
        fail(str(error))
    except MemoryError:
        fail("there is not enough memory")


def fail(message: str) -> NoReturn:
    tell(f"Error: {message}")
    sys.exit(1)
