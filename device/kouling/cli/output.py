"""Results go to standard output, and messages to standard error."""

import json
import sys
from contextlib import suppress

from kouling_bridge.terminal import printable
from kouling_models.errors import KoulingError


def tell(message: str) -> None:
    # A terminal that has gone must not get in the way of stopping the robot.
    with suppress(OSError):
        sys.stderr.write("".join(f"{printable(line)}\n" for line in message.splitlines()))
        sys.stderr.flush()


def show(*lines: str) -> None:
    _print("\n".join(map(printable, lines)))


def show_json(**fields: object) -> None:
    _print(json.dumps(fields, ensure_ascii=False))


def _print(text: str) -> None:
    try:
        print(text, flush=True)
    except BrokenPipeError:
        raise  # the reader has had enough, and typer ends the program quietly
    except OSError as error:
        raise KoulingError(f"cannot write the results: {error.strerror}") from error
