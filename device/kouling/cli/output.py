"""Results go to standard output, and messages to standard error."""

import json
import sys
from contextlib import suppress

from kouling_bridge.terminal import printable


def tell(message: str) -> None:
    # A terminal that has gone must not get in the way of stopping the robot.
    with suppress(OSError):
        sys.stderr.write("".join(f"{printable(line)}\n" for line in message.splitlines()))
        sys.stderr.flush()


def show(line: str) -> None:
    print(printable(line), flush=True)


def show_json(**fields: object) -> None:
    rounded = {k: round(float(v), 3) if isinstance(v, float) else v for k, v in fields.items()}
    print(json.dumps(rounded, ensure_ascii=False), flush=True)
