"""Speak words with Kokoro's Mandarin voices, as a corpus.

    python scripts/synthesise.py training VOICES FOLDER      for the shipped model
    python scripts/synthesise.py near-misses VOICES FOLDER   to test it

`make synthetic-tools` installs what it needs, and VOICES is the folder that it unpacks.
"""

import csv
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import jieba
import numpy as np
import onnxruntime
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from misaki.zh import ZHG2P

DATA = Path(os.environ.get("KOULING_DATA", "../shared/data"))
REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
TRAINING_VOICES = ("zf_xiaoni", "zf_xiaoxiao", "zm_yunjian", "zm_yunxi", "zm_yunyang")
TEST_VOICES = ("zf_xiaobei", "zf_xiaoyi", "zm_yunxia")
COMMANDS = ("前进", "后退", "左转", "右转", "开始", "停止", "准备", "机器人", "向后转", "煞车")
NEAR_MISSES = ("前面", "左边", "右边", "开心", "不要前进", "不前进", "别左转")
OTHER_WORDS = 200  # so that a synthetic voice does not come to mean a command

Line = tuple[str, str, float]  # voice, text, speed


def training() -> Iterator[Line]:
    rng = np.random.default_rng(0)
    for voice in TRAINING_VOICES:
        for text in COMMANDS:
            yield from ((voice, text, rng.uniform(*r)) for r in ((0.7, 0.9), (0.9, 1.3)))
    tested = {*NEAR_MISSES, *texts("zh-words/adapt.csv"), *texts("zh-words/other.csv")}
    words = {word for text in texts("zh-read/train.csv") for word in jieba.cut(text)}
    usable = [w for w in words if len(w) == 2 and w.isalpha() and not w.isascii()]
    for number, text in enumerate(rng.permutation(sorted({*usable} - tested))[:OTHER_WORDS]):
        yield TRAINING_VOICES[number % len(TRAINING_VOICES)], str(text), rng.uniform(0.7, 1.25)


def near_misses() -> Iterator[Line]:
    return ((voice, text, 1.0) for text in NEAR_MISSES for voice in TRAINING_VOICES + TEST_VOICES)


def texts(manifest: str) -> set[str]:
    with (DATA / manifest).open(encoding="utf-8") as stream:
        return {row["text"] for row in csv.DictReader(stream)}


def speak(lines: Iterator[Line], voices: Path, folder: Path) -> None:
    tokenizer = Path(hf_hub_download(REPOSITORY, "tokenizer.json")).read_text(encoding="utf-8")
    vocabulary = json.loads(tokenizer)["model"]["vocab"]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(REPOSITORY, "onnx/model.onnx"), options)
    folder.mkdir(parents=True, exist_ok=True)
    rows, to_phonemes = [("path", "speaker", "text")], ZHG2P()
    for number, (voice, text, speed) in enumerate(lines):
        tokens = [vocabulary[symbol] for symbol in to_phonemes(text + "。")[0]]
        styles = np.fromfile(voices / f"{voice}.bin", np.float32).reshape(-1, 1, 256)
        inputs = {
            "input_ids": [[0, *tokens, 0]],
            "style": styles[len(tokens)],
            "speed": np.array([speed], np.float32),
        }
        rows.append((f"{number:03}-{voice}.flac", voice, text))
        samples = soxr.resample(session.run(None, inputs)[0].ravel(), 24000, 8000)
        soundfile.write(folder / rows[-1][0], samples, 8000)
    with (folder / "manifest.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(rows)


if __name__ == "__main__":
    which, *folders = sys.argv[1:]
    speak({"training": training, "near-misses": near_misses}[which](), *map(Path, folders))
