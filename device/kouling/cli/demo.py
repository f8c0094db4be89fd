import queue
from typing import TYPE_CHECKING, Annotated

import typer

from kouling.cli.output import show, tell
from kouling.events import CommandEvent
from kouling_models.errors import KoulingError

if TYPE_CHECKING:
    from kouling.demo.car import SimulatedCar


def demo(
    realtime: Annotated[
        bool, typer.Option("--realtime", help="Play the clips at the pace of speech.")
    ] = False,
) -> None:
    """Drive a simulated robot with synthetic speech, through the real recogniser and link."""
    from kouling.demo.car import SimulatedCar
    from kouling.demo.speech import demo_clips, demo_speech
    from kouling.listening.listener import Listener
    from kouling.recognizer import Recognizer
    from kouling.robot import LinkSettings, connect
    from kouling.sources.recordings import memory_source
    from kouling_models.bundle import load_bundle

    bundle = load_bundle(None)
    said = [clip.text for clip in demo_clips()]
    with SimulatedCar(bundle.commands) as car:
        show(f"Synthetic voices say: {' '.join(said)}")
        show(f"A simulated robot listens on the serial port {car.port}.")
        with connect(LinkSettings(car.port), bundle.commands, tell) as robot:
            print()
            listener = Listener(Recognizer(bundle), robot, tell, [Narrator(car)])
            listener.run(memory_source("the demo", demo_speech(), realtime))
    print(f"\n{car.drawing()}\n")
    if car.obeyed != said:
        raise KoulingError(f"the robot got {' '.join(car.obeyed) or 'nothing'} instead")
    show(f"The robot obeyed all {len(said)} commands. To use your own voice: kouling listen")


class Narrator:
    def __init__(self, car: "SimulatedCar") -> None:
        self._car = car

    def on_audio(self, samples: object) -> None:
        pass

    def on_command(self, event: CommandEvent) -> None:
        try:
            deed = self._car.deeds.get(timeout=0.4)
        except queue.Empty:
            deed = "has not answered yet"
        heard = f"{event.command:　<3} ({event.confidence:.2f})"
        print(f"{event.start:5.1f} s  {heard} → id {event.id:<2} → robot {deed}", flush=True)
