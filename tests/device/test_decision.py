"""The rules of acceptance, on scripted evidence, so that no model's errors can hide them."""

from dataclasses import replace

import numpy as np
import pytest

from kouling import Reason
from kouling.decoder.decision import Decision
from kouling_host.acoustic.model import load_model
from kouling_host.export.compiler import compile_bundle
from kouling_models.commands import Command, CommandSet
from kouling_models.graph import (
    BACKGROUND,
    CERTAIN,
    PAUSE,
    SPEECH,
    SPEECH_COMING,
    SPEECH_EARLIER,
)

TEXTS = ["前進", "左轉", "右轉", "向後", "向後轉", "停止"]
CHAT, QUIET = "chat", "quiet"


@pytest.fixture(scope="module")
def bundle():
    commands = tuple(Command(i, text, text == "停止") for i, text in enumerate(TEXTS, 1))
    return compile_bundle(load_model("zh"), CommandSet(commands))


def frames(bundle, kind, seconds):
    rows = np.zeros((bundle.timing.frames(seconds), bundle.columns), np.float32)
    rows[:, bundle.graph.score_column] = -8
    rows[:, CERTAIN] = 1
    if kind == QUIET:
        rows[:, bundle.graph.score_column[bundle.graph.unit == PAUSE]] = 0
    else:
        rows[:, SPEECH], rows[:, BACKGROUND] = 1, -4
    return rows


def spoken(bundle, text, gap=0.0):
    """Two frames for each place, each `gap` below the best state."""
    graph, phrase = bundle.graph, TEXTS.index(text)
    places = np.arange(*graph.bounds[phrase : phrase + 2])
    places = places[graph.unit[places] != PAUSE].repeat(2)
    rows, each = frames(bundle, CHAT, len(places) * 0.03), np.arange(len(places))
    rows[each, graph.score_column[places]] = 4 - gap
    rows[each, graph.unit_column[places]] = rows[each, graph.tone_column[places]] = np.exp(-gap)
    rows[:, CERTAIN] = 1
    return rows


def verdicts(bundle, *script, sensitivity=0.5, after_gap=False):
    def rows(part):
        if isinstance(part, np.ndarray):
            return part
        return spoken(bundle, part) if isinstance(part, str) else frames(bundle, *part)

    evidence = np.concatenate([rows(part) for part in (*script, (QUIET, 1.0))])
    speech, lag = evidence[:, SPEECH], bundle.timing.hindsight
    evidence[lag:, SPEECH_EARLIER] = speech[:-lag]
    ahead = [np.roll(speech, back - bundle.timing.lookahead) for back in (1, 2, 3)]
    evidence[:-9, SPEECH_COMING] = np.max(ahead, axis=0)[:-9]
    decision = Decision(bundle, sensitivity, after_gap=after_gap)
    return [verdict for row in evidence for verdict in decision.step(row)]


def heard(*arguments, **options):
    return [v.command.text for v in verdicts(*arguments, **options) if not v.rejected]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (["前進"], ["前進"]),
        ([(CHAT, 1), (QUIET, 0.24), "前進", (QUIET, 0.24), (CHAT, 1)], ["前進"]),
        ([(CHAT, 0.4), "前進"], []),
        ([(CHAT, 0.4), (QUIET, 0.09), "前進"], []),
        (["前進", (CHAT, 0.2)], []),
        (["前進", (QUIET, 0.15), (CHAT, 0.3)], []),
        (["前進", "左轉"], ["前進", "左轉"]),
        (["前進", (QUIET, 0.09), "前進", "右轉"], ["前進", "前進", "右轉"]),
        ([(CHAT, 0.4), "前進", "左轉"], []),
        (["前進", "左轉", (CHAT, 0.4)], []),
        (["前進", (CHAT, 0.15), "左轉"], []),
        ([(CHAT, 2), "停止", (CHAT, 2)], ["停止"]),
        (["前進", "停止"], ["前進", "停止"]),
        (["停止", "前進"], ["停止"]),
        (["停止", (QUIET, 0.24), "前進"], ["停止", "前進"]),
        (["停止", "停止"], ["停止", "停止"]),
        (["向後轉"], ["向後轉"]),
        (["向後"], ["向後"]),
        ([(QUIET, 20), "前進"], ["前進"]),
    ],
)
def test_what_counts(bundle, script, expected):
    assert heard(bundle, *script) == expected


def test_a_near_tie_is_rejected(bundle):
    both = np.maximum(spoken(bundle, "左轉"), spoken(bundle, "右轉"))
    assert [verdict.rejected for verdict in verdicts(bundle, both)] == [Reason.NEAR_TIE]


def test_a_near_tie_with_a_stop_stops(bundle):
    both = np.maximum(spoken(bundle, "前進"), spoken(bundle, "停止", gap=0.02))
    assert heard(bundle, both) == ["停止"]


def test_each_rejection_has_its_reason(bundle):
    pause = (QUIET, 1)
    script = [(CHAT, 1), pause, (CHAT, 0.4), "前進", pause, spoken(bundle, "前進", gap=3.3)]
    reasons = [verdict.rejected for verdict in verdicts(bundle, *script)]
    assert reasons == [Reason.NO_MATCH, Reason.NOT_ALONE, Reason.LOW_CONFIDENCE]


def test_a_command_right_after_lost_audio_is_not_alone(bundle):
    assert heard(bundle, "前進", after_gap=True) == []
    assert heard(bundle, (QUIET, 0.3), "前進", after_gap=True) == ["前進"]


def test_syllables_may_be_apart_but_not_far(bundle):
    first, second = np.split(spoken(bundle, "前進"), 2)
    assert heard(bundle, first, (QUIET, 0.3), second) == ["前進"]
    assert heard(bundle, first, (QUIET, 0.9), second) == []


def accepted_gaps(bundle, text, sensitivity):
    gaps = np.arange(0, 3.6, 0.15)
    return sum(
        bool(heard(bundle, spoken(bundle, text, gap), sensitivity=sensitivity)) for gap in gaps
    )


def test_sensitivity_and_the_stop_flag_lower_the_threshold(bundle):
    strict, usual = (accepted_gaps(bundle, "前進", sensitivity) for sensitivity in (0.2, 0.5))
    assert strict < usual < accepted_gaps(bundle, "停止", 0.5)
    own = replace(bundle.commands.commands[0], sensitivity=0.2)
    overridden = replace(bundle, commands=CommandSet((own, *bundle.commands.commands[1:])))
    assert accepted_gaps(overridden, "前進", 0.9) == strict


def test_a_stop_hidden_by_a_movement_counts_when_that_is_not_alone(bundle):
    both = np.maximum(spoken(bundle, "前進"), spoken(bundle, "停止", gap=0.4))
    assert heard(bundle, both) == ["前進"]
    assert heard(bundle, both, (CHAT, 0.5)) == ["停止"]


@pytest.mark.parametrize("pause", np.arange(0, 0.13, 0.03))
def test_a_quick_syllable_anywhere_in_the_pause_after_is_heard(bundle, pause):
    assert heard(bundle, "前進", (QUIET, pause), (CHAT, 0.12)) == []


def test_a_doubtful_command_counts_alone_but_not_just_after_talk(bundle):
    hurried = spoken(bundle, "前進", gap=1.0)
    doubtful = hurried.repeat(2, axis=0)
    (verdict,) = verdicts(bundle, doubtful)
    limits = {"movement": verdict.log_odds - 0.1, "movement_in_talk": verdict.log_odds + 0.5}
    bundle = replace(bundle, thresholds=replace(bundle.thresholds, **limits))
    pause, missed = (QUIET, 0.3), spoken(bundle, "前進", gap=3.3)
    assert heard(bundle, (CHAT, 1), pause, doubtful) == []
    assert heard(bundle, (CHAT, 1), pause, "前進") == ["前進"]
    assert heard(bundle, (CHAT, 1), (QUIET, 1.5), doubtful) == ["前進"]
    assert heard(bundle, "左轉", pause, doubtful) == ["左轉", "前進"]
    assert heard(bundle, missed, pause, doubtful) == ["前進"]
    assert heard(bundle, doubtful, "左轉") == []
    assert heard(bundle, pause, doubtful, after_gap=True) == []
    assert heard(bundle, hurried) == []
