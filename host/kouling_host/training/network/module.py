"""The network and its Gaussians as a PyTorch module, with the loss."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kouling_host.acoustic.mixtures import Mixtures
from kouling_host.acoustic.network import (
    KERNEL,
    SPEECH_HEADS,
    STACKED,
    STRIDE,
    TONES,
    Network,
)
from kouling_models.arrays import Ints

_FIXED = ("feature_mean", "feature_scale")
_MATRICES = ("entry", "widen", "narrow")
_UNIT_WEIGHT, _TONE_WEIGHT, _SPEECH_WEIGHT = 1.0, 1.5, 2.0
_CENTRE_WEIGHT = 0.006  # draws embeddings to their Gaussian, which adaptation relies on


class NetworkModule(nn.Module):
    """`mixtures` have unit variance, and their weights here include the state's prior."""

    def __init__(self, network: Network, mixtures: Mixtures, state_units: Ints) -> None:
        super().__init__()
        self.weights = nn.ParameterDict(
            {
                name: nn.Parameter(torch.tensor(value, dtype=torch.float32), name not in _FIXED)
                for name, value in network.arrays.items()
            }
        )
        self.means = nn.Parameter(torch.tensor(mixtures.means, dtype=torch.float32))
        offsets = mixtures.log_weights - 0.5 * np.square(mixtures.means).sum(axis=1)
        self.offsets = nn.Parameter(torch.tensor(offsets, dtype=torch.float32))
        self._bounds, self._lookahead = mixtures.bounds, network.lookahead
        same_unit = torch.as_tensor(state_units[:, None] == state_units).float()
        is_sibling, self._siblings = same_unit.topk(int(same_unit.sum(dim=1).max()))
        self._sibling_padding = (is_sibling - 1) * 1e4

    def matrices(self) -> list[Tensor]:
        return [self.weights[name] for name in _MATRICES]

    def forward(self, features: Tensor) -> Tensor:
        """(batch, frames, F) to (batch, frames / STRIDE, outputs), as `Network.outputs`."""
        w = self.weights
        x = functional.pad(
            (features - w["feature_mean"]) * w["feature_scale"], (0, 0, STACKED - STRIDE, 0)
        )
        x = x.unfold(1, STACKED, STRIDE).transpose(2, 3).flatten(2) @ w["entry"] + w["entry_bias"]
        width = x.shape[-1]
        layers = zip(
            *(w[n].unbind() for n in ("filters", "widen", "widen_bias", "narrow")), strict=True
        )
        for block, (taps, widen, bias, narrow) in enumerate(layers):
            past = functional.pad(x, (0, 0, KERNEL - 1, 0))
            # As a channels-last image, the convolution needs no copy.
            image = past[:, None].permute(0, 3, 1, 2)
            mixed = functional.conv2d(image, taps.T[:, None, None], groups=width).permute(
                0, 2, 3, 1
            )
            mixed = functional.layer_norm(mixed.reshape(-1, width), (width,))
            change = (torch.addmm(bias, mixed, widen).relu_() @ narrow).view_as(x)
            x = change + (past[:, KERNEL - 2 : -1] if block < self._lookahead else x)
        outputs: Tensor = functional.layer_norm(x, (width,)) @ w["exit"] + w["exit_bias"]
        return outputs

    def loss(self, features: Tensor, labels: Tensor) -> Tensor:
        outputs = self(features).flatten(0, 1)
        sizes = [self.means.shape[1], TONES, SPEECH_HEADS]
        embedding, tone_logits, speech_logits = outputs.split(sizes, dim=1)
        labels = labels.flatten(0, 1).long()
        states, tones, speech = labels[:, 0], labels[:, 1], labels[:, 2:].float()
        log_posteriors = self._state_logits(embedding).log_softmax(dim=1)
        state_loss = functional.nll_loss(log_posteriors, states)
        # Telling units apart matters more than telling a unit's states apart.
        of_unit = log_posteriors.gather(1, self._siblings[states]) + self._sibling_padding[states]
        unit_loss = -of_unit.logsumexp(dim=1).mean()
        tone_loss = functional.cross_entropy(
            tone_logits, tones - 1, ignore_index=-1, reduction="sum"
        )
        speech_loss = functional.binary_cross_entropy_with_logits(speech_logits, speech)
        own_means = self.means.index_select(0, torch.as_tensor(self._bounds)[states])
        has_one = torch.as_tensor(np.diff(self._bounds) == 1)[states]
        spread = (0.5 * (embedding - own_means).square().sum(dim=1) * has_one).mean()
        return (
            state_loss
            + _UNIT_WEIGHT * unit_loss
            + _TONE_WEIGHT * tone_loss / len(states)
            + _SPEECH_WEIGHT * speech_loss
            + _CENTRE_WEIGHT * spread
        )

    def to_arrays(self) -> tuple[Network, Mixtures]:
        arrays = {name: value.detach().numpy().copy() for name, value in self.weights.items()}
        network = Network(**arrays, lookahead=self._lookahead)
        means = self.means.detach().numpy().copy()
        log_weights = self.offsets.detach().numpy() + 0.5 * np.square(means).sum(axis=1)
        return network, Mixtures(means, np.ones_like(means), log_weights, self._bounds)

    def _state_logits(self, embedding: Tensor) -> Tensor:
        logits = torch.addmm(self.offsets, embedding, self.means.T)
        for state in np.flatnonzero(np.diff(self._bounds) > 1):
            size = int(self._bounds[state + 1] - self._bounds[state])
            pooled = logits[:, state : state + size].logsumexp(dim=1, keepdim=True)
            logits = torch.cat([logits[:, :state], pooled, logits[:, state + size :]], dim=1)
        return logits
