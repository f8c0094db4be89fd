"""What the shipped model must refuse and must still obey, on real people's spliced words."""

import importlib.util
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from kouling import Reason, Recognizer
from kouling.recognizer import recognize_clip
from kouling_host.acoustic.model import load_model
from kouling_host.export.compiler import compile_bundle
from kouling_models.formats.bundle import SHIPPED, load_bundle
from kouling_models.formats.confidence import OF_SHORT
from kouling_models.formats.manifest import read_manifest
from requirements import require
from spliced import bundle_of, count_stops, in_a_row, takes, trimmed


def heard(bundle, sounds):
    return [recognize_clip(bundle, samples).command for samples in sounds]


def count_moved(bundle, sounds):
    return sum(command is not None for command in heard(bundle, sounds))


@cache
def phrases(data, first, second):
    pairs = zip(takes(data, first), takes(data, second), strict=True)
    return [in_a_row(*pair, 0) for pair in pairs]


@cache
def english(data, word):
    clips = [clip for clip in read_manifest(data / "en-commands/test.csv") if clip.text == word]
    return [trimmed(clip.read()) for clip in clips[:: len(clips) // 24][:24]]


@pytest.mark.parametrize("listed", ["中上海", "中国海", "中国北海", "中国上海市", "国上海"])
def test_a_phrase_that_differs_by_a_syllable_moves_nothing(data, listed):
    assert count_moved(bundle_of(listed), phrases(data, "中国", "上海")) <= 1


def test_the_same_phrase_moves_when_it_is_listed(data):
    assert count_moved(bundle_of("中国上海"), phrases(data, "中国", "上海")) >= 20


def test_the_dictionary_refuses_words_whose_sounds_alone_would_pass(data):
    bundle = bundle_of("up", "ride", "town", "less")
    said = [np.pad(x, 2400) for word in ("right", "down", "left") for x in english(data, word)]
    own = bundle.second.confidence.english
    rows = {name: row for name, row in own.rivals.items() if name not in OF_SHORT}
    confidence = replace(bundle.second.confidence, english=replace(own, rivals=rows))
    without = replace(bundle, second=replace(bundle.second, confidence=confidence))
    assert count_moved(bundle, said) <= count_moved(without, said) - 4
    assert count_moved(bundle, [np.pad(x, 2400) for x in english(data, "up")]) >= 20


@pytest.mark.parametrize("gap", [0, 0.3, 0.7])
def test_a_negation_and_a_short_pause_move_nothing(data, gap):
    pairs = zip(english(data, "no"), english(data, "left"), strict=True)
    assert count_moved(bundle_of("left", "right"), [in_a_row(*pair, gap) for pair in pairs]) <= 1


def test_a_negation_is_named_and_then_forgotten(data):
    bundle, reasons = bundle_of("left", "right"), []
    pairs = list(zip(english(data, "no"), english(data, "left"), strict=True))
    for pair in pairs:
        recognizer = Recognizer(bundle, on_rejection=lambda r: reasons.append(r.reason))
        recognizer.feed(np.pad(in_a_row(*pair, 0.6), (0, 8000)))
    assert reasons.count(Reason.NEGATED) >= 18
    assert count_moved(bundle, [in_a_row(*pair, 2) for pair in pairs]) >= 20


def test_talk_just_before_refuses_near_misses_sooner_than_commands(data):
    bundle = bundle_of("语言", "总工")
    talk = trimmed(read_manifest(data / "zh-read/test.csv")[0].read())

    def moved(sounds, gap):
        return count_moved(bundle, [in_a_row(talk * x.std() / talk.std(), x, gap) for x in sounds])

    right, near = takes(data, "语言"), takes(data, "语音") + takes(data, "中国")
    assert moved(near, 0.4) < moved(near, 2)
    assert moved(right, 0.4) >= 0.7 * moved(right, 2) > 12


def test_a_movement_no_louder_than_the_noise_needs_more(data, monkeypatch):
    bundle, rng = bundle_of("中国上海"), np.random.default_rng(0)
    sounds = [x + rng.normal(0, 1.5 * x.std(), len(x)) for x in phrases(data, "中国", "上海")]

    def thresholds():
        results = (recognize_clip(bundle, samples).nearest for samples in sounds)
        return np.array([own.threshold if own and own.candidate else 0 for own in results])

    drowned = thresholds()
    monkeypatch.setattr("kouling.decoder.movements.DROWNED", (2, 2))
    assert (drowned > thresholds()).any()
    assert (drowned >= thresholds()).all()


def test_a_stop_with_a_word_after_it_stops(data):
    assert count_stops(bundle_of("上海", "识别", stop="上海"), phrases(data, "上海", "识别")) >= 23
    assert count_stops(bundle_of("上海", stop="上海"), phrases(data, "上海", "识别")) >= 22


def test_the_english_stop_counts_beside_a_word_despite_its_short_aliases(data):
    pairs = zip(english(data, "stop"), english(data, "down"), strict=True)
    sounds = [in_a_row(*pair, 0) for pair in pairs]
    assert count_stops(load_bundle(SHIPPED / "robot-en.bundle"), sounds) >= 19


def test_the_english_stop_captures_no_mandarin(data):
    texts = ("上海", "商行", "识别", "数字")
    sounds = [np.pad(samples, 2400) for text in texts for samples in takes(data, text)]
    assert count_stops(bundle_of(*texts, "stop", stop="stop"), sounds) <= 1


def test_starting_the_second_pass_early_changes_no_result(data, monkeypatch):
    bundle = bundle_of("上海", "商行", stop="商行")
    stream = np.concatenate([np.pad(x, 4000) for t in ("上海", "商行") for x in takes(data, t)[:8]])
    events = []
    for is_slow in (False, True):
        monkeypatch.setattr("kouling.decoder.second_pass.is_slow", lambda _, slow=is_slow: slow)
        events.append(Recognizer(bundle).feed(stream))
    assert events[0] == events[1]
    assert len(events[0]) >= 12


@pytest.mark.parametrize("level", [0, 0.001, 0.1])
def test_a_forced_choice_names_nothing_without_speech(level):
    hiss = level * np.random.default_rng(0).normal(size=12_000).astype(np.float32)
    assert recognize_clip(load_bundle(), hiss, forced=True).command is None


def test_the_large_bundle_obeys_and_refuses(data, tmp_path):
    require(importlib.util.find_spec("torch"), "PyTorch, as a sign that downloads are welcome")
    path = tmp_path / "large.bundle"
    compile_bundle(load_model("zh"), bundle_of("北京", "中上海").commands, large=True).save(path)
    bundle = load_bundle(path)
    assert heard(bundle, [np.pad(x, 2400) for x in takes(data, "北京")[:12]]).count("北京") >= 10
    assert count_moved(bundle, phrases(data, "中国", "上海")[:12]) == 0
