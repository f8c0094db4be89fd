"""The ONNX graph that gives frame scores, as `kouling_models.formats.graph` lays them out."""

from collections.abc import Sequence

import numpy as np

from kouling_host.acoustic.inventory import SILENCE_STATE
from kouling_host.acoustic.mixtures import Mixtures
from kouling_host.acoustic.model import Model
from kouling_host.acoustic.network import SPEECH_HEADS, TONES
from kouling_host.acoustic.onnx_builder import OnnxBuilder
from kouling_host.export.loudness import loud_speech
from kouling_host.export.scoring import scoring_for
from kouling_host.export.search_graph import Columns
from kouling_host.lexicon.units import is_english
from kouling_models.arrays import Floats, Ints

_IMPOSSIBLE = -1e4


def first_head(model: Model, columns: Columns, quantised: bool) -> bytes:
    """From the encoder's output or, for a GMM, from features."""
    onnx, network = OnnxBuilder(quantised), model.network
    frames = onnx.input(
        "frames", ("frames", len(network.exit) if network else model.front_end.dimension)
    )
    if network:
        outputs, size = (
            onnx.op("Gemm", frames, onnx.weights(network.exit), network.exit_bias),
            network.embedding_size,
        )
        gaussians = _unit_gaussians(onnx, model.mixtures, onnx.slice(outputs, 0, size, 1))
        tones = onnx.slice(outputs, size, size + TONES, 1)
    else:
        moved = (
            frames
            if model.transform is None
            else onnx.op("Gemm", frames, model.transform[:-1], model.transform[-1])
        )
        gaussians = _diagonal_gaussians(onnx, model.mixtures, moved)
        tones = onnx.op("Mul", onnx.slice(frames, 0, TONES, 1), 0.0)
    speech, rest = _scores(onnx, model, model.mixtures.bounds, columns, gaussians, tones)
    if network:
        others = onnx.op("Sigmoid", onnx.slice(outputs, -SPEECH_HEADS, None, 1))
    else:
        speech, earlier = loud_speech(onnx, model.front_end, frames, speech)
        others = onnx.op("Concat", speech, earlier, axis=1)
    return onnx.finish(onnx.op("Concat", speech, others, *rest, axis=1), ("frames", columns.count))


def second_head(model: Model, columns: Columns) -> bytes:
    """From the second pass's logits."""
    onnx, states = OnnxBuilder(), model.inventory.state_count
    logits = onnx.input("frames", ("frames", states + TONES))
    if model.second_pass and (tuning := model.second_pass.tuning) is not None:
        down, up = tuning[0], tuning[1, :-1].T
        logits = onnx.op("Gemm", onnx.op("Gemm", logits, down[:-1], down[-1]), up, logits)
    parts = onnx.slice(logits, 0, states, 1), onnx.slice(logits, states, None, 1)
    speech, rest = _scores(onnx, model, np.arange(states + 1), columns, *parts)
    return onnx.finish(onnx.op("Concat", *[speech] * 3, *rest, axis=1), ("frames", columns.count))


def _scores(
    onnx: OnnxBuilder, model: Model, bounds: Ints, columns: Columns, gaussians: str, tones: str
) -> tuple[str, list[str]]:
    """The probability of speech, and the columns from FILLER on. A state owns `bounds` of them."""
    scoring, inventory = scoring_for(model), model.inventory
    owners = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    posteriors = onnx.op("Softmax", onnx.op("Mul", gaussians, scoring.posterior_scale), axis=1)
    classes = np.full(len(bounds) - 1, -1)
    for number, states in enumerate(columns.units):
        classes[list(states)] = number
    english = np.array([is_english(name) for name in inventory.names])[inventory.state_units]
    languages = np.stack([~english, english], axis=1)
    languages[SILENCE_STATE] = False
    membership = np.column_stack([classes[:, None] == np.arange(len(columns.units)), languages])
    sums = onnx.op("MatMul", posteriors, onnx.op("Cast", membership[owners].astype(np.uint8), to=1))
    units, shares = onnx.slice(sums, 0, -2, 1), onnx.slice(sums, -2, None, 1)
    speech = onnx.op("ReduceSum", shares, [1])
    is_listed = (languages & languages[classes >= 0].any(axis=0)).any(axis=1) | ~languages.any(
        axis=1
    )
    best = onnx.op("ArgMax", onnx.op("Mul", posteriors, is_listed[owners]), axis=1)
    best_unit = onnx.op("Gather", inventory.state_units[owners] * 1.0, best)
    if model.network and languages.any(axis=0).all():
        # A command's language is given, and an accent can make it sound like the other.
        ratios = onnx.op("Div", onnx.op("Add", speech, 1e-12), onnx.op("Add", shares, 1e-12))
        relief = onnx.op("Min", onnx.op("Log", ratios), scoring.language_relief)
        gaussians = onnx.op("Gemm", relief, languages[owners].T, gaussians)
        of_units = languages[[states[0] for states in columns.units]].T
        units = onnx.op("Mul", units, onnx.op("Exp", onnx.op("MatMul", relief, of_units)))
    if scoring.prior_scale:
        gaussians = onnx.op("Sub", gaussians, scoring.prior_scale * _log_priors(model)[owners])
    filler, senones, free = _senone_scores(onnx, model, bounds, columns, gaussians, tones)
    certain, tones = onnx.op("Pow", speech, 0.0), onnx.op("Softmax", tones, axis=1)
    if free:
        free.insert(1, onnx.op("Div", onnx.slice(shares, 1, 2, 1), onnx.op("Add", speech, 1e-12)))
    return speech, [filler, certain, tones, senones, units, *free, best_unit]


def _senone_scores(
    onnx: OnnxBuilder, model: Model, bounds: Ints, columns: Columns, gaussians: str, tones: str
) -> tuple[str, str, list[str]]:
    """The filler's score against the best Gaussian, and against the filler those of each senone
    set and of a free syllable's parts and the plain states, if the model has those."""
    scoring, best = scoring_for(model), onnx.op("ReduceMax", gaussians, axes=[1])
    silence = onnx.slice(gaussians, 0, int(bounds[SILENCE_STATE + 1]), 1)
    states = sorted({state for own in columns.senones for state in own.states} - {SILENCE_STATE})
    members = [range(bounds[state], bounds[state + 1]) for state in states]
    parts = (
        onnx.op("ReduceLogSumExp", silence, axes=[1]),
        _pooled(onnx, "ReduceLogSumExp", gaussians, members),
    )
    scores = onnx.op(
        "Mul", onnx.op("Sub", onnx.op("Concat", *parts, axis=1), best), scoring.acoustic_scale
    )
    filler = onnx.op("Max", onnx.slice(scores, 0, 1, 1), -scoring.filler_cost)
    column = {state: i for i, state in enumerate([SILENCE_STATE, *states])}
    groups = [[column[state] for state in own.states] for own in columns.senones]
    senones = _pooled(onnx, "ReduceMax", scores, groups)
    wanted = np.arange(1, TONES + 1)[:, None] == [own.tone for own in columns.senones]
    if wanted.any():
        tone_gaps = onnx.op("Sub", tones, onnx.op("ReduceMax", tones, axes=[1]))
        senones = onnx.op("Gemm", tone_gaps, scoring.tone_weight * wanted, senones)
    if not columns.free:
        return filler, onnx.op("Sub", senones, filler), []
    groups = [
        [g for state in own for g in range(*bounds[state : state + 2])]
        for own in columns.plain.values()
    ]
    gaps = onnx.op("Sub", _pooled(onnx, "ReduceMax", gaussians, groups), best)
    plain = onnx.op("Sub", onnx.op("Mul", gaps, scoring.acoustic_scale), filler)
    free = _pooled(onnx, "ReduceMax", plain, columns.free)
    return filler, onnx.op("Sub", senones, filler), [free, *[plain] * columns.shows_plain]


def _log_priors(model: Model) -> Floats:
    """Against the typical state. Other speech is common in use too, so it keeps its prior."""
    logs = np.log(model.priors)
    logs -= np.median(logs)
    if (filler := model.inventory.filler_state) is not None:
        logs[filler] = 0
    return logs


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
