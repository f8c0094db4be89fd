"""The recipes: from clips to a calibrated model."""

import importlib.util
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kouling_host.acoustic.inventory import Inventory
from kouling_host.acoustic.model import SHIPPED_MODEL, Model, Provenance, load_model
from kouling_host.acoustic.network import Network
from kouling_host.adaptation.estimators.adaptive_training import with_cat, with_sat
from kouling_host.adaptation.estimators.space_training import with_speaker_space
from kouling_host.calibration.fitting import calibrate
from kouling_host.clustering.centres import speaker_groups
from kouling_host.features.cache import FeatureCache
from kouling_host.features.front_ends import (
    network_front_end,
    paper_front_end,
    regression_front_end,
)
from kouling_host.lexicon.units import UnitKind, is_mandarin, kind_for
from kouling_host.parallel import report
from kouling_host.training.augmenter import Mix
from kouling_host.training.gmm import GmmSettings, GmmTrainer
from kouling_host.training.hmms import Aligned, Hmms
from kouling_host.training.microphones import ENOUGH_SPEAKERS, for_other_microphones
from kouling_host.training.network.checkpoint import Checkpoint, digest
from kouling_host.training.network.held_out import hold_out
from kouling_host.training.network.settings import DistillationSettings, NetworkSettings
from kouling_host.training.network.topology import coarser, relabelled
from kouling_host.training.recipe_names import Recipe
from kouling_host.training.recordings import OwnSounds, Recordings
from kouling_host.training.utterances import prepare
from kouling_models.commands.command_set import Command, CommandSet
from kouling_models.commands.stop_words import has_stop_as_verb
from kouling_models.errors import KoulingError
from kouling_models.formats.confidence import Confidence
from kouling_models.formats.manifest import Clip
from kouling_models.front_end.features import FrontEnd

PAPER_SETTINGS = GmmSettings(components=6, states=7)
BEST_SETTINGS = GmmSettings(
    components=8, most_tied_states=1000, level_spread_db=10, weigh_speakers=True
)
_NETWORK_LISTS = 48  # to calibrate on
_HARDER_MIX = Mix(english=0.8, lone_words=0.28, din=1 / 6)


@dataclass(frozen=True, eq=False)
class TrainingPlan:
    recipe: Recipe = Recipe.GMM
    commands: CommandSet | None = None
    whole_words: bool = False  # even for Mandarin
    seed: int = 0
    gmm: GmmSettings | None = None  # replaces the recipe's own
    network: NetworkSettings = field(default_factory=NetworkSettings)
    start: Model | None = None  # whose network recipe net continues
    sounds: OwnSounds = field(default_factory=OwnSounds)
    calibrated: bool = True  # an uncalibrated model is good for forced choice only
    sat: bool = False  # also train Gaussians for `adapt --method sat`
    cat_clusters: int = 0  # likewise for `cat`
    kind: UnitKind | None = None  # of the whole corpus, when training on a part of it

    def unit_kind(self, clips: Sequence[Clip]) -> UnitKind:
        texts = [clip.text for clip in clips]
        if self.kind or self.whole_words:
            return self.kind or UnitKind.WORD
        if self.recipe is Recipe.PAPER and is_mandarin(texts):
            return UnitKind.SYLLABLE
        return kind_for(texts, self.commands)


def train_model(
    clips: Sequence[Clip], plan: TrainingPlan, save: Callable[[Model], None] | None = None
) -> Model:
    """A network's checkpoint is kept until `save` has returned."""
    if plan.recipe is Recipe.NET and not importlib.util.find_spec("torch"):
        raise KoulingError('recipe net needs PyTorch: pip install ".[net]"')
    if plan.recipe is Recipe.NET and (plan.sat or plan.cat_clusters):
        raise KoulingError("--sat and --cat train Gaussians on features, so not with recipe net")
    kind = plan.unit_kind(clips)
    if plan.sounds.foreign and kind is UnitKind.WORD:
        raise KoulingError(
            "--foreign is for phone models; give a whole-word model that talk as one more "
            "corpus, with --commands"
        )
    if plan.network.second_pass and kind is UnitKind.WORD:
        raise KoulingError("--second-pass is for phone models, which sentences train")
    plan = replace(plan, gmm=plan.gmm or _gmm_settings(plan.recipe, kind, clips))
    checkpoint = None
    if plan.recipe is Recipe.NET:
        checkpoint = Checkpoint(clips, (kind, plan.gmm, plan.seed, plan.commands))
        model = _network_model(clips, kind, plan, checkpoint)
    else:
        model = _gmm_model(clips, kind, plan)
    if save:
        save(model)
    if checkpoint:
        checkpoint.discard()
    return model


def _aligned(
    clips: Sequence[Clip], kind: UnitKind, plan: TrainingPlan
) -> tuple[Hmms, list[Aligned], FeatureCache]:
    is_paper = plan.recipe is Recipe.PAPER
    cache = FeatureCache(paper_front_end() if is_paper else regression_front_end())
    utterances = prepare(clips, kind, plan.commands, cache)
    return *GmmTrainer(cache, plan.gmm or BEST_SETTINGS, plan.seed).train(utterances, kind), cache


def _gmm_model(clips: Sequence[Clip], kind: UnitKind, plan: TrainingPlan) -> Model:
    groups = speaker_groups(clips, plan.cat_clusters, plan.seed) if plan.cat_clusters else None
    hmms, data, cache = _aligned(clips, kind, plan)
    if kind is UnitKind.WORD and plan.recipe is not Recipe.PAPER:
        hmms = for_other_microphones(hmms, data, cache)
    model = _model(plan, data, cache.front_end, hmms)
    if not plan.calibrated:
        return model
    model = with_speaker_space(model, data)
    model = with_sat(model, data) if plan.sat else model
    model = with_cat(model, data, groups) if groups else model
    lists = 48 if hmms.inventory.kind is UnitKind.WORD else 12  # a list of words holds no talk
    return calibrate(model, Recordings(data, hmms.inventory, OwnSounds()), lists, plan.seed)


def _gmm_settings(recipe: Recipe, kind: UnitKind, clips: Sequence[Clip]) -> GmmSettings:
    if recipe is Recipe.PAPER:
        return PAPER_SETTINGS
    is_varied = len({clip.speaker for clip in clips}) >= ENOUGH_SPEAKERS
    if recipe is Recipe.GMM and kind is UnitKind.WORD and is_varied:
        return replace(BEST_SETTINGS, components=16)
    return BEST_SETTINGS


def _network_model(
    clips: Sequence[Clip], kind: UnitKind, plan: TrainingPlan, checkpoint: Checkpoint
) -> Model:
    from kouling_host.training.network.trainer import train_networks

    def align() -> tuple[Inventory, list[Aligned]]:
        hmms, data, cache = _aligned(clips, kind, plan)
        return coarser(hmms.inventory, data, cache)

    inventory, data = checkpoint.alignments(align)
    kept, held_out = hold_out(data, np.random.default_rng(plan.seed))
    if plan.sounds.foreign:
        inventory = inventory.with_filler()
    hours, is_words = _hours(kept), kind is UnitKind.WORD
    usual = np.clip(15 * hours, 6, 16) if is_words else np.clip(6 * hours, 4, 100)
    settings = replace(plan.network, epochs=plan.network.epochs or int(usual))
    report(f"Training the network for {settings.epochs} epochs on {hours:.2f} h of speech")
    start = plan.start or (load_model(SHIPPED_MODEL) if is_words else None)
    unheard = Recordings(held_out, inventory, replace(plan.sounds, foreign=()))
    recordings = Recordings(kept, inventory, plan.sounds), unheard
    network, second_pass, hmms = train_networks(
        recordings, inventory, settings, plan.seed, start, checkpoint.folder
    )
    model = replace(_model(plan, data, network_front_end(), hmms, network), second_pass=second_pass)
    if not plan.calibrated:
        return model
    lists = min(len(held_out), 40 if is_words else _NETWORK_LISTS)
    return calibrate(with_speaker_space(model, data), unheard, lists, plan.seed)


def distil_model(
    model: Model,
    clips: Sequence[Clip],
    sounds: OwnSounds,
    settings: DistillationSettings,
    seed: int,
    save: Callable[[Model], None],
) -> None:
    """The checkpoint is kept until `save` has returned."""
    if not importlib.util.find_spec("torch"):
        raise KoulingError('distil needs PyTorch: pip install ".[net]"')
    if not model.second_pass or model.inventory.kind is not UnitKind.PHONE:
        raise KoulingError("distil needs zh, or a model from `train --recipe net --second-pass`")
    from kouling_host.training.network.distillation import distil

    data, checkpoint = _aligned_for(model, clips, seed)
    kept, held_out = hold_out(data, np.random.default_rng(seed))
    recordings = (
        Recordings(kept, model.inventory, sounds, _HARDER_MIX),
        Recordings(held_out, model.inventory, sounds, _HARDER_MIX),
    )
    model = with_speaker_space(distil(model, recordings, settings, seed, checkpoint.folder), data)
    speakers = {*model.provenance.speakers, *(item.utterance.clip.speaker for item in data)}
    model = replace(model, provenance=replace(model.provenance, speakers=tuple(sorted(speakers))))
    unheard = Recordings(held_out, model.inventory, sounds)
    save(calibrate(model, unheard, min(len(held_out), _NETWORK_LISTS), seed))
    checkpoint.discard()


def _aligned_for(
    model: Model, clips: Sequence[Clip], seed: int
) -> tuple[list[Aligned], Checkpoint]:
    """In the model's own states. A GMM aligns them, since it places boundaries more finely."""
    kind = model.inventory.kind
    plan = TrainingPlan(commands=model.commands, seed=seed, gmm=BEST_SETTINGS)
    checkpoint = Checkpoint(clips, (digest(model.inventory.tying), plan.gmm, seed, plan.commands))

    def align() -> tuple[Inventory, list[Aligned]]:
        hmms, data, _ = _aligned(clips, kind, plan)
        return model.inventory, relabelled(data, hmms.inventory, model.inventory)

    return checkpoint.alignments(align)[1], checkpoint


def _model(
    plan: TrainingPlan,
    data: list[Aligned],
    front_end: FrontEnd,
    hmms: Hmms,
    network: Network | None = None,
) -> Model:
    speakers = tuple(sorted({item.utterance.clip.speaker for item in data}))
    frames = hmms.visits[0] + 1
    return Model(
        provenance=Provenance(plan.recipe.value, speakers, _hours(data)),
        front_end=front_end,
        inventory=hmms.inventory,
        mixtures=hmms.mixtures.in_single_precision(),
        stay=hmms.stay,
        priors=frames / frames.sum(),
        confidence=Confidence.accepting_all(),
        network=network,
        commands=plan.commands or _commands_spoken(data, hmms.inventory),
    )


def _hours(data: Sequence[Aligned]) -> float:
    return sum(int(a.alignment.durations[a.alignment.units > 0].sum()) for a in data) / 360_000


def _commands_spoken(data: Sequence[Aligned], inventory: Inventory) -> CommandSet | None:
    if inventory.kind is not UnitKind.WORD:
        return None
    texts: dict[str, str] = {}
    for utterance in (item.utterance for item in data):
        if not utterance.is_filler:
            texts.setdefault(utterance.units[0].name, utterance.clip.text)
    ordered = enumerate(sorted(texts.values()), 1)
    return CommandSet(
        tuple(Command(number, text, has_stop_as_verb(text)) for number, text in ordered)
    )
