"""What training passes between its stages."""

from collections.abc import Sequence
from dataclasses import dataclass

from kouling_host.acoustic.alignment import Alignment
from kouling_host.acoustic.inventory import Inventory
from kouling_host.acoustic.mixtures import Mixtures
from kouling_host.training.reestimation import stay_probabilities
from kouling_host.training.utterances import Utterance
from kouling_models.arrays import Floats


@dataclass(frozen=True, eq=False)
class Hmms:
    inventory: Inventory
    mixtures: Mixtures
    visits: Floats  # (2, states), from count_visits

    @property
    def stay(self) -> Floats:
        return stay_probabilities(self.visits)


@dataclass(frozen=True, eq=False)
class Aligned:
    utterance: Utterance
    alignment: Alignment
    fits: bool = True  # False while the alignment is a guess that the model could not confirm


def sample_of(data: Sequence[Aligned]) -> Sequence[Aligned]:
    """Enough utterances to tell the spread of the features."""
    return data[:: len(data) // 200 + 1]
