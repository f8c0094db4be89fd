"""How clearly each speaker says their text, by a small recogniser trained on all of them.

Mumbling, noise, a bad microphone and a wrong transcript all have one effect: many sounds fit a
frame better than the one that the text calls for.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kouling_host.acoustic.alignment import align, unaligned
from kouling_host.acoustic.inventory import SILENCE_STATE, Inventory
from kouling_host.clustering.speakers import Speaker
from kouling_host.features.cache import FeatureCache, cached_speech
from kouling_host.features.front_ends import network_front_end, regression_front_end
from kouling_host.lexicon.units import UnitKind
from kouling_host.parallel import in_parallel
from kouling_host.training.gmm import GmmSettings, GmmTrainer
from kouling_host.training.hmms import Hmms
from kouling_host.training.passes import SHORTEST_PAUSE
from kouling_host.training.utterances import LONGEST_SECONDS, MOST_WORDS, Utterance, spell_clip
from kouling_models.arrays import Floats, Ints
from kouling_models.commands import CommandSet
from kouling_models.errors import KoulingError
from kouling_models.manifest import Clip
from kouling_models.pitch import PITCH_FEATURES

AUDITION_SECONDS = 20
_JUDGE = GmmSettings(components=2)
_JUDGE_SPEAKERS = 300
_FRAME_STEP = 3  # neighbouring frames say much the same
_CHANCE = 0.5  # the confusion of a clip that does not fit its text
_UNHEARD_PENALTY = 2.0
_VOICED = 0.45
_PITCH_PRIOR_SPEAKERS = 10


@dataclass(frozen=True, eq=False)
class Audition:
    confusion: float  # the share of states that outscore the right one, over the frames of speech
    pitch: float  # the median, in octaves
    frames: Floats  # (T, D) a sample of the speech
    states: Ints  # (T,)


@dataclass(frozen=True, eq=False)
class Auditions:
    inventory: Inventory
    each: list[Audition | None]  # None for a speaker with no usable text

    def penalties(self) -> Floats:
        """(N,) how much less clear than usual each speaker is, in standard deviations.

        The judge knows the commoner kind of voice best. What pitch explains is taken out, so
        that women are not passed over in a corpus of men, nor men in one of women.
        """
        confusion, pitch = np.array([(a.confusion, a.pitch) for a in self.each if a]).T
        confusion, pitch = confusion - confusion.mean(), pitch - pitch.mean()
        slope = confusion @ pitch / (pitch.var() * (len(pitch) + _PITCH_PRIOR_SPEAKERS) + 1e-9)
        penalties = np.full(len(self.each), _UNHEARD_PENALTY)
        heard = [audition is not None for audition in self.each]
        penalties[heard] = (confusion - slope * pitch) / max(confusion.std(), 1e-9)
        return penalties


def audition(
    speakers: Sequence[Speaker], kind: UnitKind, commands: CommandSet | None
) -> Auditions | None:
    """None if the texts cannot train a judge."""
    kind = UnitKind.WORD if kind is UnitKind.WORD else UnitKind.PHONE
    scripts = [_utterances(speaker, kind, commands) for speaker in speakers]
    if kind is UnitKind.WORD:
        # A word that one person alone says cannot be judged against anyone else's.
        sayers = Counter(word for own in scripts for word in dict.fromkeys(u.units for u in own))
        shared = {word for word, count in sayers.most_common(MOST_WORDS) if count > 1}
        scripts = [[u for u in own if u.units in shared] for own in scripts]
    heard = [own for own in scripts if own]
    if 2 * len(heard) <= len(speakers):
        return None
    cache = FeatureCache(regression_front_end())
    lessons = [u for own in heard[:: len(heard) // (_JUDGE_SPEAKERS + 1) + 1] for u in own]
    judge, _ = GmmTrainer(cache, _JUDGE).train(lessons, kind)
    hear = partial(_hear, judge, cache, FeatureCache(network_front_end()))
    return Auditions(judge.inventory, list(in_parallel(hear, scripts, "Auditions")))


def _utterances(speaker: Speaker, kind: UnitKind, commands: CommandSet | None) -> list[Utterance]:
    takes = [
        take
        for take in speaker.takes
        if take.clip.text
        and (kind is not UnitKind.WORD or not commands or commands.find(take.clip.text))
    ]
    utterances = []
    for take in (
        replace(speaker, takes=tuple(takes)).excerpt(AUDITION_SECONDS).takes if takes else ()
    ):
        with suppress(KoulingError):
            units = tuple(spell_clip(take.clip, kind, commands))
            utterances.append(Utterance(take.clip, units, take.speech_frames))
    return [
        u
        for u in utterances
        if not u.is_background and len(cached_speech(u.clip)) <= 100 * LONGEST_SECONDS
    ]


def _hear(
    judge: Hmms, cache: FeatureCache, pitch_cache: FeatureCache, script: Sequence[Utterance]
) -> Audition | None:
    inventory = judge.inventory
    script = [utterance for utterance in script if not inventory.missing(utterance.units)]
    if not script:
        return None
    frames, states, misfit_frames = [], [], 0
    for utterance in script:
        features, text = cache.features(utterance.clip), unaligned(utterance.units, inventory)
        path = align(features, text, inventory, judge.mixtures, judge.stay, SHORTEST_PAUSE)
        own = path.states(inventory) if path else np.full(len(features), SILENCE_STATE)
        sampled = np.flatnonzero(own != SILENCE_STATE)[::_FRAME_STEP]
        frames.append(features[sampled])
        states.append(own[sampled])
        misfit_frames += 0 if path else utterance.speech_frames // _FRAME_STEP + 1
    speech, truth = np.concatenate(frames), np.concatenate(states)
    scores = judge.mixtures.log_likelihoods(speech)
    outscored = (scores > scores[np.arange(len(truth)), truth][:, None]).sum() / scores.shape[1]
    confusion = (outscored + _CHANCE * misfit_frames) / (len(truth) + misfit_frames)
    pitch = _median_pitch(pitch_cache, [utterance.clip for utterance in script])
    return Audition(float(confusion), pitch, speech.astype(np.float16), truth)


def _median_pitch(cache: FeatureCache, clips: Sequence[Clip]) -> float:
    voicing, height, _ = np.concatenate([cache.features(c)[:, -PITCH_FEATURES:] for c in clips]).T
    return float(np.median(height[voicing >= min(_VOICED, voicing.max())]))
