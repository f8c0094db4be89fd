"""Amounts, and sentences that must move nothing, streamed at default settings.

    python benchmarks/amounts.py [--model MODEL] [--small | --large] [--dev] [-v] [TEST ...]

All speech but that of `digits` is synthetic; benchmarks/synthetic.py makes it. `--dev` takes the
small parts that are kept for choosing designs, and `-v` shows each error.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from corpora import corpus, model_parser, model_under_test
from robot import listening_seconds, talk

from kouling.recognizer import ClipResult, recognize_clip
from kouling_host.export.compiler import compile_bundle
from kouling_models.commands.file import read_commands
from kouling_models.formats.bundle import SHIPPED, Bundle
from kouling_models.formats.manifest import Clip

LANGUAGES = ("zh", "en")
VERBS = {
    "zh": ("前進", "左轉", "計時", "音量", "速度", "停止"),
    "en": ("go forward", "turn left", "wait for", "volume", "speed", "stop"),
}
# Each slot's unit and step, then a range that holds every test amount, and one that holds some.
SLOTS = {
    "distance": ("m", 0.01, (0.01, 5), (0.2, 1.5)),
    "angle": ("deg", 1, (1, 360), (10, 180)),
    "time": ("s", 1, (1, 600), (20, 120)),
    "percent": ("%", 1, (1, 100), (20, 70)),
    "speed": ("m/s", 0.01, (0.05, 2), (0.3, 0.6)),
}
WITHOUT_UNITS = {
    "zh": ("前進{1..5:n}(公尺|米)", "速度{1..100:n}", "停止"),
    "en": ("go forward {1..5:n} meter[s]", "speed {1..100:n}", "stop"),
}
TEN_COMMANDS = {"zh": "commands.txt", "en": "commands-en.txt"}
DIGITS = "零一二三四五六七八九"
DEV_STRINGS = 40
TURNS, TURN_SECONDS = 4, 15


class Tests:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self._options, self._folder, self._model = options, folder, model_under_test(options)

    def digits(self) -> Iterator[str]:
        """Real speech: strings of three, as one slot of 1 to 999."""
        clips = [c for c in corpus("tw-digits/dev-strings.csv") if len(c.text) == 3]
        clips = [clip for clip in clips if clip.text != "零零零"]
        clips = clips[:DEV_STRINGS] if self._options.dev else clips[DEV_STRINGS:]
        lists = '[lists.n]\nlanguage = "zh"\nrange = { from = 1, to = 999 }'
        values = ({"n": int("".join(str(DIGITS.index(d)) for d in clip.text))} for clip in clips)
        yield self._accuracy(self._bundle(self._file(["{n}", "停止"], lists)), clips, values)

    def units(self) -> Iterator[str]:
        for language in LANGUAGES:
            clips = self._speech(language, "amounts")
            values = ({clip.labels["slot"]: float(clip.labels["value"])} for clip in clips)
            bundle = self._with_units(language, [*SLOTS])
            yield f"{language}: {self._accuracy(bundle, clips, values)}"

    def outside(self) -> Iterator[str]:
        """The same clips: those outside a narrow range, and the rest for another kind of unit."""
        for language in LANGUAGES:
            clips, names = self._speech(language, "amounts"), [*SLOTS]
            inside = [clip for clip in clips if _is_inside(clip, *SLOTS[clip.labels["slot"]][3])]
            narrow = self._with_units(language, names, is_narrow=True)
            moved = self._moved(narrow, [clip for clip in clips if clip not in inside])
            yield f"{language}, outside the range: {moved}"
            shifted = self._with_units(language, names[-1:] + names[:-1])
            yield f"{language}, in a unit of another kind: {self._moved(shifted, inside)}"

    def unlisted(self) -> Iterator[str]:
        for language in LANGUAGES:
            bundle = self._bundle(self._file(WITHOUT_UNITS[language]))
            yield f"{language}: {self._moved(bundle, self._speech(language, 'unlisted'))}"

    def negated(self) -> Iterator[str]:
        for language, names in (("zh", ["negations"]), ("en", ["negations", "everyday"])):
            bundle = self._bundle(SHIPPED / TEN_COMMANDS[language])
            for name in names:
                yield f"{language}, {name}: {self._moved(bundle, self._speech(language, name))}"

    def stops(self) -> Iterator[str]:
        """With a word after them."""
        for language in LANGUAGES:
            bundle = self._bundle(SHIPPED / TEN_COMMANDS[language])
            results = [
                (c, recognize_clip(bundle, c.read())) for c in self._speech(language, "stops")
            ]
            missed = [(c, r) for c, r in results if not (r.events and r.events[-1].stop)]
            self._show(missed)
            yield f"{language}: {len(results) - len(missed)} of {len(results)} stop the robot"

    def cost(self) -> Iterator[str]:
        """0.01 to 5 m in steps of 0.01, in both languages."""
        sentences = ["(前進{distance}|go forward {distance})", "(停止|stop)"]
        path, output = self._file(sentences, _lists(["distance"])), self._folder / "c.bundle"
        program = Path(sys.executable).with_name("kouling-host")
        command = [program, "export", self._options.model, "--commands", path, "-o", output]
        before = _children_seconds()
        sizes = [f"--{size}" for size in ("small", "large") if getattr(self._options, size)]
        subprocess.run(command + sizes, check=True, capture_output=True)
        yield f"export takes {_children_seconds() - before:.1f} s of processor time"
        bundles = self._bundle(path), self._bundle(SHIPPED / TEN_COMMANDS["zh"])
        turns = np.split(talk("zh-read", TURNS * TURN_SECONDS), TURNS)
        wide, ten = np.sum(
            [[listening_seconds(b, turn) for b in bundles] for turn in turns], axis=0
        )
        states = len(bundles[0].graph.log_stay)
        yield f"its {states:,} states listen at {wide / ten:.2f} times the cost of ten commands"

    def _speech(self, language: str, name: str) -> list[Clip]:
        part = "dev" if self._options.dev else "test"
        return corpus(f"synthetic/{language}-{name}-{part}.csv")[:: self._options.every]

    def _file(self, sentences: Sequence[str], lists: str = "") -> Path:
        """The last sentence is the stop."""
        *movements, stop = sentences
        commands = [
            f'text = "c{n}"\nsentences = "{s}"\nstop = false' for n, s in enumerate(movements)
        ]
        commands.append(f'text = "stop"\nsentences = "{stop}"')
        path = self._folder / "commands.toml"
        path.write_text("".join(f"[[command]]\n{keys}\n" for keys in commands) + lists, "utf-8")
        return path

    def _bundle(self, path: Path) -> Bundle:
        return compile_bundle(self._model, read_commands(path))

    def _with_units(self, language: str, slots: list[str], is_narrow: bool = False) -> Bundle:
        *verbs, stop = VERBS[language]
        sentences = [f"{verb} {{{slot}}}" for verb, slot in zip(verbs, slots, strict=True)]
        return self._bundle(self._file([*sentences, stop], _lists(slots, is_narrow)))

    def _accuracy(self, bundle: Bundle, clips: list[Clip], values: Iterable[dict]) -> str:
        results = ((clip, recognize_clip(bundle, clip.read())) for clip in clips)
        errors = [
            (clip, result)
            for (clip, result), said in zip(results, values, strict=True)
            if [dict(event.slots) for event in result.events] != [said]
        ]
        self._show(errors)
        right, wrong = 1 - len(errors) / len(clips), sum(_moves(result) for _, result in errors)
        return f"{right:.1%} right and {wrong / len(clips):.1%} wrong, of {len(clips)}"

    def _moved(self, bundle: Bundle, clips: list[Clip]) -> str:
        results = ((clip, recognize_clip(bundle, clip.read())) for clip in clips)
        moved = [(clip, result) for clip, result in results if _moves(result)]
        self._show(moved)
        return f"{len(moved)} of {len(clips)} move the robot"

    def _show(self, errors: list[tuple[Clip, ClipResult]]) -> None:
        for clip, result in errors if self._options.verbose else ():
            events = [(event.command, dict(event.slots)) for event in result.events]
            reason = result.nearest and (result.nearest.reason.name, result.nearest.heard)
            print(f"  {clip.path.stem} {clip.text}: {events or reason} {result.confidence}")


def _lists(slots: Iterable[str], is_narrow: bool = False) -> str:
    return "".join(
        f'[lists.{slot}]\nunit = "{unit}"\nrange = {{ from = {low}, to = {high}, step = {step} }}\n'
        for slot in slots
        for unit, step, *ranges in [SLOTS[slot]]
        for low, high in [ranges[is_narrow]]
    )


def _is_inside(clip: Clip, low: float, high: float) -> bool:
    return low <= float(clip.labels["value"]) <= high


def _moves(result: ClipResult) -> bool:
    return any(not event.stop for event in result.events)


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    names = [name for name in vars(Tests) if not name.startswith("_")]
    parser = model_parser(__doc__)
    parser.add_argument("--dev", action="store_true")
    parser.add_argument("-v", "--verbose", action="store_true")
    parser.add_argument("tests", nargs="*", metavar="TEST", help=", ".join(names))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        tests = Tests(options, Path(scratch))
        for name in options.tests or names:
            for line in getattr(tests, name)():
                print(f"{name}: {line}", flush=True)
