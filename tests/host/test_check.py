import json

import numpy as np
import pytest
import soundfile
import typer
from typer.testing import CliRunner

from kouling_host.cli.check import check

TONE = 0.3 * np.sin(np.arange(8000) * 0.3)


def run(*arguments):
    app = typer.Typer()
    app.command()(check)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def records(result, event):
    return [r for r in map(json.loads, result.stdout.splitlines()) if r["event"] == event]


def corpus(folder, rows):
    """A manifest of (samples, speaker, text), in which row N names the file N.wav."""
    lines = ["path,speaker,text"]
    for number, (samples, speaker, text) in enumerate(rows, 2):
        if samples is not None:
            soundfile.write(folder / f"{number}.wav", samples, 8000)
        lines.append(f"{number}.wav,{speaker},{text}")
    (folder / "m.csv").write_text("\n".join(lines), "utf-8")
    return folder / "m.csv"


def test_every_problem_has_its_row(tmp_path):
    faults = {
        "unreadable": (None, "ann", "前進"),
        "bad row": (TONE, "", "前進"),
        "silent": (TONE * 0, "ann", "前進"),
        "clipping": (np.clip(TONE * 9, -1, 1), "ann", "前進"),
        "low level": (TONE / 999, "ann", "前進"),
        "offset": (TONE + 0.2, "ann", "前進"),
        "dead channel": (np.outer(TONE, [0, 1]), "ann", "前進"),
        "short": (TONE[:1000], "ann", "停"),
        "no pinyin": (TONE, "ann", "前進3步"),
        "long text": (TONE, "ann", "前進" * 9),
        "no text": (TONE, "ann", ""),
        "speaker": (TONE, "Ann", "前進"),
        "cut short": (TONE, "ann", "前進"),
        "long": (np.tile(TONE, 61), "ann", "前進"),
    }
    path = corpus(tmp_path, [(TONE, "ann", "前進"), *faults.values()])
    cut = tmp_path / "15.wav"
    cut.write_bytes(cut.read_bytes()[:9000])
    path.write_text(path.read_text("utf-8") + "\n2.wav,ann,前進\n2.wav,ann,後退", "utf-8")
    result = run(path, "--json")
    found = sorted((p["kind"], p["origin"]) for p in records(result, "problem"))
    kinds = [*faults, "repeat", "conflict"]
    assert found == sorted((kind, f"{path} row {row}") for row, kind in enumerate(kinds, 3))
    (summary,) = records(result, "summary")
    assert (summary["clips"], summary["usable"], summary["errors"]) == (17, 11, 5)
    assert result.exit_code == 1
    assert f"error: {path} row 4: the speaker is missing\n" in run(path).stdout


@pytest.mark.parametrize(
    ("common", "rare", "commands"),
    [("前面進来", "厚腿", "前進\n後退\n左轉"), ("Go!", "left", "go\nleft\nright")],
)
def test_scarce_and_missing_sounds(tmp_path, common, rare, commands):
    path = corpus(tmp_path, [*((TONE, f"s{i % 3}", common) for i in range(30)), (TONE, "x", rare)])
    (tmp_path / "c.txt").write_text(commands, "utf-8")
    result = run(path, "--commands", tmp_path / "c.txt", "--json")
    counts = [(row["examples"], row["speakers"]) for row in records(result, "coverage")]
    assert counts == [(30, 3), (1, 1), (0, 0)]
    assert [p["kind"] for p in records(result, "problem")] == ["scarce sound", "missing sound"]


def test_a_commands_own_pinyin_reads_its_clips(tmp_path):
    path = corpus(tmp_path, [(TONE, "ann", "前進3步")])
    toml = '[[command]]\ntext = "前進3步"\npinyin = "qian2 jin4 san1 bu4"'
    (tmp_path / "c.toml").write_text(toml, "utf-8")
    result = run(path, "--commands", tmp_path / "c.toml", "--json")
    assert [p["kind"] for p in records(result, "problem")] == ["scarce sound"]


def test_warnings_alone_pass_and_control_characters_stay_text(tmp_path):
    result = run(corpus(tmp_path, [(TONE, "\x1b[2Jann", "go"), (TONE, "\x1b[2JAnn", "go")]))
    assert result.exit_code == 0
    assert "\x1b" not in result.stdout
    assert (
        "Usable clips: 2 of 2 (0.0 minutes). Speakers: 2. Errors: 0. Warnings: 1." in result.stdout
    )
