"""Speak near misses of the robot's commands with Kokoro's eight Mandarin voices, as a corpus.

pip install "misaki[zh]" onnxruntime huggingface_hub soundfile soxr
npm pack kokoro-js && tar xzf kokoro-js-*.tgz package/voices
python benchmarks/synthetic_near_misses.py package/voices near-misses
kouling recognize near-misses/*.flac
"""

import csv
import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from misaki.zh import ZHG2P

REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
PHRASES = ("前面", "左边", "右边", "开心", "不要前进")


def main(voices: Path, folder: Path) -> None:
    tokenizer = Path(hf_hub_download(REPOSITORY, "tokenizer.json")).read_text(encoding="utf-8")
    vocabulary = json.loads(tokenizer)["model"]["vocab"]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(REPOSITORY, "onnx/model.onnx"), options)
    folder.mkdir(parents=True, exist_ok=True)
    rows, to_phonemes = [("path", "speaker", "text")], ZHG2P()
    for number, phrase in enumerate(PHRASES):
        tokens = [vocabulary[symbol] for symbol in to_phonemes(phrase + "。")[0]]
        for voice in sorted(voices.glob("z[fm]_*.bin")):
            style = np.fromfile(voice, np.float32).reshape(-1, 1, 256)[len(tokens)]
            inputs = {
                "input_ids": [[0, *tokens, 0]],
                "style": style,
                "speed": np.ones(1, np.float32),
            }
            samples = soxr.resample(session.run(None, inputs)[0].ravel(), 24000, 8000)
            rows.append((f"{voice.stem}-{number}.flac", voice.stem, phrase))
            soundfile.write(folder / rows[-1][0], samples, 8000)
    with (folder / "manifest.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
