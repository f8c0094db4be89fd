"""The ONNX graph from a block of features to evidence, as `kouling_models.graph` lays it out."""

from collections.abc import Sequence

import numpy as np

from kouling_host.acoustic.inventory import SILENCE_STATE
from kouling_host.acoustic.mixtures import Mixtures
from kouling_host.acoustic.model import Model
from kouling_host.acoustic.network import (
    KERNEL,
    NORM_EPSILON,
    SPEECH_HEADS,
    STACKED,
    STRIDE,
    TONES,
    Network,
)
from kouling_host.export.loudness import loud_speech
from kouling_host.export.onnx_builder import OnnxBuilder
from kouling_host.export.scoring import Scoring
from kouling_host.export.search_graph import Columns
from kouling_models.arrays import Floats, Ints

_IMPOSSIBLE = -1e4


def build_scorer(model: Model, columns: Columns, scoring: Scoring, quantised: bool) -> bytes:
    onnx = OnnxBuilder(quantised)
    features = onnx.input("features", ("features", model.front_end.dimension))
    if model.network:
        outputs, size = _network(onnx, model.network, features), model.network.embedding_size
        gaussians = _unit_gaussians(onnx, model.mixtures, onnx.slice(outputs, 0, size, 1))
        tones = onnx.slice(outputs, size, size + TONES, 1)
    else:
        observed = features
        if model.transform is not None:
            observed = onnx.op("Gemm", features, model.transform[:-1], model.transform[-1])
        gaussians = _diagonal_gaussians(onnx, model.mixtures, observed)
        tones = onnx.op("Mul", onnx.slice(features, 0, TONES, 1), 0.0)
    posteriors = onnx.op("Softmax", onnx.op("Mul", gaussians, scoring.posterior_scale), axis=1)
    silence = onnx.slice(posteriors, 0, int(model.mixtures.bounds[SILENCE_STATE + 1]), 1)
    speech = onnx.op("Sub", 1.0, onnx.op("ReduceSum", silence, [1]))
    background, sounds = _sound_scores(onnx, model, columns, scoring, gaussians, tones)
    classes = _class_probabilities(onnx, model.mixtures, columns, posteriors)
    if model.network:
        heads = onnx.op(
            "Sigmoid", onnx.slice(outputs, size + TONES, size + TONES + SPEECH_HEADS, 1)
        )
    else:
        speech, earlier = loud_speech(onnx, model.front_end, features, speech)
        heads = onnx.op("Concat", speech, earlier, axis=1)
    fixed = [speech, heads, background, onnx.op("Pow", speech, 0.0)]
    evidence = onnx.op("Concat", *fixed, onnx.op("Softmax", tones, axis=1), sounds, classes, axis=1)
    return onnx.finish(evidence, ("frames", columns.count))


def _network(onnx: OnnxBuilder, network: Network, features: str) -> str:
    def normalised(x: str) -> str:
        return onnx.op("LayerNormalization", x, np.ones(width), epsilon=NORM_EPSILON)

    width = len(network.entry_bias)
    x = onnx.op("Mul", onnx.op("Sub", features, network.feature_mean), network.feature_scale)
    x = onnx.with_past(x, STACKED - STRIDE, len(network.feature_mean))
    x = onnx.op("Flatten", onnx.op("Gather", x, onnx.windows(features, STACKED, STRIDE)))
    x = onnx.op("Gemm", x, onnx.weights(network.entry), network.entry_bias)
    rows = onnx.windows(x, KERNEL)
    for number, taps in enumerate(network.filters):
        past = onnx.with_past(x, KERNEL - 1, width)
        windows = onnx.op("Gather", past, rows)
        mixed = normalised(onnx.op("ReduceSum", onnx.op("Mul", windows, taps), [1], keepdims=0))
        hidden = onnx.op(
            "Gemm", mixed, onnx.weights(network.widen[number]), network.widen_bias[number]
        )
        if number < network.lookahead:
            x = onnx.slice(past, KERNEL - 2, -1)
        x = onnx.op("Gemm", onnx.op("Relu", hidden), onnx.weights(network.narrow[number]), x)
    return onnx.op("Gemm", normalised(x), onnx.weights(network.exit), network.exit_bias)


def _unit_gaussians(onnx: OnnxBuilder, mixtures: Mixtures, frames: str) -> str:
    """Log-likelihoods (frames, Gaussians), less a term that all of a frame's have in common."""
    means = onnx.weights(mixtures.means.T)
    lengths = onnx.op("ReduceSumSquare", means, axes=[0], keepdims=0)
    return onnx.op(
        "Gemm", frames, means, onnx.op("Sub", mixtures.log_weights, onnx.op("Mul", lengths, 0.5))
    )


def _diagonal_gaussians(onnx: OnnxBuilder, mixtures: Mixtures, frames: str) -> str:
    # Means and log variances quantise well; their products, which the graph needs, do not.
    centre = mixtures.means.mean(axis=0)
    means = onnx.weights(mixtures.means - centre)
    usual = np.exp(np.log(mixtures.variances).mean(axis=0))
    ratios = onnx.op("Exp", onnx.weights(np.log(usual / mixtures.variances)))
    precisions = onnx.op("Div", ratios, usual)
    linear = onnx.op("Mul", means, precisions)
    matrix = onnx.op(
        "Transpose", onnx.op("Concat", linear, onnx.op("Mul", precisions, -0.5), axis=1)
    )
    offsets = onnx.op("ReduceSum", onnx.op("Mul", linear, means), [1], keepdims=0)
    centred = onnx.op("Sub", frames, centre)
    powers = onnx.op("Concat", centred, onnx.op("Mul", centred, centred), axis=1)
    return onnx.op(
        "Gemm", powers, matrix, onnx.op("Sub", mixtures.constants, onnx.op("Mul", offsets, 0.5))
    )


def _sound_scores(
    onnx: OnnxBuilder, model: Model, columns: Columns, scoring: Scoring, gaussians: str, tones: str
) -> tuple[str, str]:
    """The background's score against the best Gaussian, and each sound's against the background."""
    bounds = model.mixtures.bounds
    if scoring.prior_scale:
        gaussians = onnx.op(
            "Sub", gaussians, scoring.prior_scale * log_priors(model)[model.mixtures.owners]
        )
    best = onnx.op("ReduceMax", gaussians, axes=[1])
    silence = onnx.op(
        "ReduceLogSumExp", onnx.slice(gaussians, 0, int(bounds[SILENCE_STATE + 1]), 1), axes=[1]
    )
    states = sorted({state for sound in columns.sounds for state in sound.states} - {SILENCE_STATE})
    members = [range(bounds[state], bounds[state + 1]) for state in states]
    scores = onnx.op(
        "Concat", silence, _pooled(onnx, "ReduceLogSumExp", gaussians, members), axis=1
    )
    scores = onnx.op("Mul", onnx.op("Sub", scores, best), scoring.acoustic_scale)
    background = onnx.op("Max", onnx.slice(scores, 0, 1, 1), -scoring.background_cost)
    column = {state: i for i, state in enumerate([SILENCE_STATE, *states])}
    sounds = _pooled(
        onnx, "ReduceMax", scores, [[column[s] for s in x.states] for x in columns.sounds]
    )
    wanted = np.arange(1, TONES + 1)[:, None] == [sound.tone for sound in columns.sounds]
    if wanted.any():
        tone_gaps = onnx.op("Sub", tones, onnx.op("ReduceMax", tones, axes=[1]))
        sounds = onnx.op("Gemm", tone_gaps, scoring.tone_weight * wanted, sounds)
    return background, onnx.op("Sub", sounds, background)


def log_priors(model: Model) -> Floats:
    """Against the typical state. Other speech is common in use too, so it keeps its prior."""
    logs = np.log(model.priors)
    logs -= np.median(logs)
    if (background := model.inventory.background_state) is not None:
        logs[background] = 0
    return logs


def _pooled(onnx: OnnxBuilder, reduction: str, scores: str, groups: Sequence[Sequence[int]]) -> str:
    size = max(map(len, groups))
    indices: Ints = np.array([[*group, *[group[0]] * (size - len(group))] for group in groups])
    if size == 1:
        return onnx.op("Gather", scores, indices[:, 0], axis=1)
    # The runtime gathers whole rows much faster than single values.
    gathered = onnx.op("Gather", onnx.op("Transpose", scores), indices.T)
    if reduction != "ReduceMax":
        padding = np.arange(size)[:, None] >= [len(group) for group in groups]
        gathered = onnx.op("Add", gathered, _IMPOSSIBLE * padding[:, :, None])
    return onnx.op("Transpose", onnx.op(reduction, gathered, axes=[0], keepdims=0))


def _class_probabilities(
    onnx: OnnxBuilder, mixtures: Mixtures, columns: Columns, posteriors: str
) -> str:
    classes = np.full(len(mixtures.bounds) - 1, -1)
    for number, states in enumerate(columns.classes):
        classes[list(states)] = number
    membership = classes[mixtures.owners][:, None] == np.arange(len(columns.classes))
    return onnx.op("MatMul", posteriors, onnx.op("Cast", membership.astype(np.uint8), to=1))
