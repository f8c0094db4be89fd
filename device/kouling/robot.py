"""The robot at the far end of the serial link, as the programs here address it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from kouling_bridge import AccuracyReport, Link, open_link
from kouling_models.commands import CommandSet

TICK_SECONDS = 0.1


@dataclass(frozen=True)
class LinkSettings:
    port: str
    baud: int | None = None
    plain: bool | None = None

    def open(self, commands: CommandSet) -> Link:
        return open_link(self.port, commands.commands, self.baud, self.plain)


class Robot:
    """With no link, every order is ignored."""

    def __init__(self, link: Link | None = None) -> None:
        self.link = link
        self.is_waiting = False
        self._expects_answer = True

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Keep the heartbeat up. Outside this block a hang ends it, which stops the motors."""
        self.is_waiting = True
        try:
            yield
        finally:
            self.is_waiting = False
            if self.link:
                self.link.keep_alive()

    def send(self, command_id: int, age: float = 0.0) -> None:
        if self.link:
            self.link.send(command_id, age)

    def deliver(self, command_id: int) -> None:
        """Send and wait, for speech from a file: a stop said a minute later would overtake it."""
        if self.link:
            if self._expects_answer:  # a busy machine can let the link lapse for a moment
                self.link.wait_ready(1.0)
            self.link.send(command_id)
            self._expects_answer = self.link.drain()

    def stop(self) -> None:
        if self.link:
            self.link.stop()

    def status(self, word: str) -> None:
        if self.link:
            self.link.status(word)

    def report(self, report: AccuracyReport) -> None:
        if self.link:
            self.link.report(report)

    def drain(self) -> None:
        if self.link:
            self.link.drain()


@contextmanager
def connect(
    settings: LinkSettings | None, commands: CommandSet, tell: Callable[[str], None]
) -> Iterator[Robot]:
    """A robot that is told to stop on the way out. The link's news goes to `tell`."""
    if settings is None:
        yield Robot()
        return
    link = settings.open(commands)
    robot, closing = Robot(link), threading.Event()

    def pass_on_notices() -> None:
        for notice in link.notices():
            tell(f"Link: {notice.message}.")

    def attend() -> None:
        while not closing.wait(TICK_SECONDS):
            if robot.is_waiting:
                link.keep_alive()
            pass_on_notices()

    attendant = threading.Thread(target=attend, name="robot", daemon=True)
    with link:
        if not link.wait_ready():
            tell(f"Link: nothing answers on {settings.port} yet; commands are lost until it does.")
        pass_on_notices()
        attendant.start()
        try:
            yield robot
        finally:
            link.close()
            closing.set()
            attendant.join(1.0)
            pass_on_notices()
