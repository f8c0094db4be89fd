"""The recogniser inside your own program: python examples/embed.py FILE..."""

import sys

import soundfile

from kouling import CommandEvent, Recognizer


def obey(event: CommandEvent) -> None:
    action = "stop the motors" if event.stop else f"run command {event.id}"
    print(f"{event.decided:.2f} s: {event.command} ({event.confidence:.2f}), so {action}")


def listen_to(path: str) -> None:
    with soundfile.SoundFile(path) as audio:
        recognizer = Recognizer(sample_rate=audio.samplerate)
        # Chunks may have any size. A microphone's callback would supply them in a robot.
        for chunk in audio.blocks(320, dtype="float32", always_2d=True):
            for event in recognizer.feed(chunk.mean(axis=1)):
                obey(event)
    for event in recognizer.flush():
        obey(event)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        listen_to(name)
