"""A simulated robot on a grid. It knows only the ids that reach it over a virtual serial port."""

import queue
import threading
from typing import Self

from kouling_bridge import STOP_ID, CommandReceived, ControllerPort
from kouling_models.commands import CommandSet

NORTH = 1j
HEADINGS = {1j: ("north", "^"), 1: ("east", ">"), -1j: ("south", "v"), -1: ("west", "<")}
# For each command: what the car does, the squares that it drives, and how it turns.
MOVES: dict[str, tuple[str, int, complex]] = {
    "前進": ("drives forward", 3, 1),
    "後退": ("backs up", -1, 1),
    "左轉": ("turns left", 0, 1j),
    "右轉": ("turns right", 0, -1j),
    "向後轉": ("turns around", 0, -1),
    "停止": ("stops", 0, 1),
    "煞車": ("brakes", 0, 1),
}


class SimulatedCar:
    def __init__(self, commands: CommandSet) -> None:
        self.heading: complex = NORTH
        self.trail: list[complex] = [0]
        self.obeyed: list[str] = []
        self.deeds: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._texts = {command.id: command.text for command in commands.commands}
        self._controller = ControllerPort(commands=commands.commands)
        self.port = self._controller.name
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="car", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        self._controller.close()

    def drawing(self) -> str:
        """The trail from above, north up: S is the start and the arrow is the car."""
        marks = dict.fromkeys(self.trail, "*") | {0: "S", self.trail[-1]: HEADINGS[self.heading][1]}
        xs, ys = [int(p.real) for p in self.trail], [int(p.imag) for p in self.trail]
        return "\n".join(
            " ".join(marks.get(complex(x, y), ".") for x in range(min(xs) - 1, max(xs) + 2))
            for y in range(max(ys) + 1, min(ys) - 2, -1)
        )

    def _serve(self) -> None:
        while not self._closing.is_set():
            for event in self._controller.poll():
                if isinstance(event, CommandReceived) and event.id != STOP_ID:
                    self._obey(self._texts[event.id])

    def _obey(self, text: str) -> None:
        deed, squares, turn = MOVES.get(text, ("stands by", 0, 1))
        self.heading *= turn
        for _ in range(abs(squares)):
            self.trail.append(self.trail[-1] + (self.heading if squares > 0 else -self.heading))
        place = self.trail[-1]
        self.obeyed.append(text)
        self.deeds.put(
            f"{deed}: at ({int(place.real)}, {int(place.imag)}), facing {HEADINGS[self.heading][0]}"
        )
