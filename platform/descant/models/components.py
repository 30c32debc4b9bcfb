"""The components of a model set, in an order that they can be trained in, and the kinds of model that each can be."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from torch import nn

from descant.models.accompaniment_vocoder import AccompanimentVocoder
from descant.models.aligner import Aligner, AlignerConfig
from descant.models.codec import AccompanimentCodec, CodecConfig, VocalCodec
from descant.models.lyric_vae import LyricVae, LyricVaeConfig
from descant.models.melodist import MelodistSvs, MelodistSvsConfig, MelodistV2a, MelodistV2aConfig
from descant.models.pretrained_towers import PretrainedTowers, PretrainedTowersConfig
from descant.models.soundstream import SoundStream, SoundStreamConfig
from descant.models.spectrogram_vae import SpectrogramVae, SpectrogramVaeConfig
from descant.models.svs import Svs, SvsConfig
from descant.models.synthesiser import SynthesiserConfig
from descant.models.token_model import EncoderModelConfig
from descant.models.tritower import TriTower, TriTowerConfig
from descant.models.unit_vocoder import UnitVocoder, UnitVocoderConfig
from descant.models.v2a import V2a
from descant.models.vocal_vocoder import VocalVocoder
from descant.runtime.config import Config
from descant.runtime.errors import DescantError


@dataclass(frozen=True)
class Architecture:
    config: type[Config]
    model: Callable[..., nn.Module]
    parents: tuple[str, ...] = ()
    """The components that it is trained against, in the order that its constructor takes them."""


_SOUNDSTREAM = Architecture(SoundStreamConfig, SoundStream)

SONG_COMPONENTS = {
    "vocal-codec": (Architecture(CodecConfig, VocalCodec), _SOUNDSTREAM),
    "accompaniment-codec": (Architecture(CodecConfig, AccompanimentCodec), _SOUNDSTREAM),
    "vocal-vocoder": (
        Architecture(SynthesiserConfig, VocalVocoder, ("vocal-codec",)),
        Architecture(UnitVocoderConfig, UnitVocoder, ("vocal-codec",)),
    ),
    "accompaniment-vocoder": (
        Architecture(SynthesiserConfig, AccompanimentVocoder, ("accompaniment-codec",)),
        Architecture(UnitVocoderConfig, UnitVocoder, ("accompaniment-codec",)),
    ),
    "tritower": (Architecture(TriTowerConfig, TriTower), Architecture(PretrainedTowersConfig, PretrainedTowers)),
    "svs": (
        Architecture(SvsConfig, Svs, ("vocal-codec",)),
        Architecture(MelodistSvsConfig, MelodistSvs, ("vocal-codec",)),
    ),
    "v2a": (
        Architecture(EncoderModelConfig, V2a, ("accompaniment-codec", "tritower")),
        Architecture(MelodistV2aConfig, MelodistV2a, ("accompaniment-codec", "tritower", "vocal-codec")),
    ),
}
LYRIC_COMPONENTS = {
    "spectrogram-vae": (Architecture(SpectrogramVaeConfig, SpectrogramVae),),
    "lyric-vae": (Architecture(LyricVaeConfig, LyricVae, ("spectrogram-vae",)),),
}
COMPONENTS = SONG_COMPONENTS | LYRIC_COMPONENTS
"""A set sings without the lyric components, and writes lines with those alone."""
TRAINABLE = COMPONENTS | {"aligner": (Architecture(AlignerConfig, Aligner),)}
"""With the models that are bundles of their own, and no part of a set."""


def architecture(name: str, config: Config | Mapping[str, Any]) -> Architecture:
    """The one of the config's `kind`. A config that gives none is of the component's first kind."""
    kinds = {each.config.model_fields["kind"].default: each for each in TRAINABLE[name]}
    kind = str(dict(config).get("kind", next(iter(kinds))))
    if kind not in kinds:
        raise DescantError(f"This Descant has no {name} of the kind '{kind}'. Upgrade it.")
    return kinds[kind]


def build(name: str, config: Config, others: Mapping[str, nn.Module]) -> nn.Module:
    """An untrained model. `others` holds at least its parents."""
    chosen = architecture(name, config)
    try:
        return chosen.model(config, *(others[parent] for parent in chosen.parents))
    except ValueError as error:
        raise DescantError(f"Bad setting for {name}: {error}.") from None
