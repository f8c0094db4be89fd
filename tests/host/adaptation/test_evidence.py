"""Adaptation's quick way of hearing must be the robot's."""

from dataclasses import replace

import numpy as np
import pytest

from kouling.decoder.confidence import log_odds
from kouling.decoder.scorer import score_clip
from kouling.decoder.search import search_clip
from kouling.demo.speech import demo_clips
from kouling_host.acoustic.model import load_model
from kouling_host.adaptation.evidence import Ear
from kouling_host.adaptation.takes import fixed_part
from kouling_host.export.compiler import compile_bundle
from kouling_host.export.phrases import spell_commands
from kouling_models.bundle import load_bundle
from kouling_models.manifest import read_manifest


@pytest.fixture(params=["network", "gmm"])
def case(request):
    if request.param == "network":
        return load_model("zh"), load_bundle().commands, demo_clips()[1].read()
    model = load_model(request.getfixturevalue("beep_model"))
    size = model.front_end.dimension
    transform = np.eye(size + 1, size) + np.random.default_rng(0).normal(0, 0.002, (size + 1, size))
    clip = read_manifest(request.getfixturevalue("muffled")(1, seed=1))[0]
    return replace(model, transform=transform.astype(np.float32)), model.commands, clip.read()


def test_evidence_search_and_confidence_equal_the_exported_bundles(case):
    model, commands, samples = case
    bundle = compile_bundle(model, commands, quantised=False)
    ear = Ear(model, commands, spell_commands(commands, model.inventory))
    (hearing,) = ear.hear(model, [fixed_part(model, samples)])
    evidence = score_clip(bundle, samples)[: len(hearing.evidence)]
    np.testing.assert_allclose(hearing.evidence, evidence, atol=0.01, rtol=1e-3)
    search, scores, ends = search_clip(bundle.graph, hearing.evidence)
    np.testing.assert_allclose(hearing.scores, scores)
    for phrase, (score, end) in enumerate(zip(scores, ends, strict=True)):
        wanted = log_odds(bundle, search.trace(phrase, score, end))
        assert ear.log_odds(model, hearing, phrase) == pytest.approx(wanted)
