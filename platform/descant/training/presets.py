"""Presets: every component's model and schedule, under one name."""

from typing import Any

import torch
from torch import nn

from descant.audio.character import CLIP_FRAMES
from descant.models.components import COMPONENTS, build
from descant.models.model_set import count_parameters
from descant.runtime.errors import DescantError
from descant.training.settings import Settings, read_settings

Tree = dict[str, Any]


def _transformer(width: int, layers: int, heads: int) -> dict[str, int]:
    return {"width": width, "layers": layers, "heads": heads}


def _stage(model: Tree, steps: int | None, batch: int, frames: int, rate: float, **more: Any) -> Tree:
    return {"model": model, "train": {"steps": steps, "batch": batch, "frames": frames, "learning_rate": rate, **more}}


def _tiny(model: Tree, batch: int = 4, frames: int = 48, rate: float = 3e-3, **more: Any) -> Tree:
    return _stage(model, 20, batch, frames, rate, log_every=5, save_every=10, validation_batches=1, **more)


def _both_stems(codec: Tree, vocoder: Tree) -> dict[str, Tree]:
    return {
        f"{stem}-{k}": v for k, v in (("codec", codec), ("vocoder", vocoder)) for stem in ("vocal", "accompaniment")
    }


def _melodist(backbone: Tree, token_width: int) -> Tree:
    sampling = {"temperature": 0.8, "top_k": 30, "guidance": 1, "history_books": 3}
    return {"kind": "melodist", "token_width": token_width, "backbone": backbone, "sampling": sampling}


def _base_tokens(dilations: tuple[int, ...], window: int) -> Tree:
    model = {
        "encoder": {"width": 512, "dilations": dilations},
        "backbone": {"frames": _transformer(768, 12, 12), "codes": _transformer(512, 4, 8), "window": window},
        "sampling": {"temperature": 0.8, "top_k": 30, "focus": 1, "history_books": 3},
    }
    stage = _stage(model, 60_000, 24_000, 500, 3e-4, batch_unit="tokens", micro_batch=8, **_LONG_RUN)
    return stage | {"augment": {"hide_history": 0.3}}


def _lyric_vae(word_width: int, width: int, latent: int, **more: Any) -> Tree:
    widths = {"encoder_width": width // 4, "decoder_width": width, "guide_width": word_width // 2}
    return {"word_width": word_width, "latent": latent, **widths, **more}


def _large_lyrics(traits: bool) -> dict[str, Tree]:
    listener = {"channels": (32, 64, 128, 256), "latent": 128, "traits": traits}
    writer = _lyric_vae(300, 1024, 64, dropout=0.3, most_words=20_000)
    return {
        "spectrogram-vae": _stage(listener, None, 64, CLIP_FRAMES, 3e-4, epochs=100, clip=100, **_LONG_RUN),
        "lyric-vae": _stage(writer, None, 64, CLIP_FRAMES, 1e-3, epochs=50, **_LONG_RUN),
    }


_MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"
_LONG_RUN: Tree = {"save_every": 2000}
_PLAIN_ADAM: Tree = {"warmup": 0, "decay": 0, "weight_decay": 0} | _LONG_RUN
_GAN: Tree = {"betas": (0.8, 0.99), "epsilon": 1e-6, "clip": 1000}
_LITERAL: Tree = {"batch_unit": "tokens", "score_every": 1, "epsilon": 1e-9}
_WHOLE_HISTORY = {"augment": {"hide_history": 0}}
PAPER_BACKBONE = {"frames": _transformer(1152, 20, 16), "codes": _transformer(1152, 6, 8), "window": 500}
_PAPER_TOWERS = {"kind": "pretrained", "audio": _transformer(768, 6, 8)}
_SOUNDSTREAM = _stage({"kind": "soundstream"}, 200_000, 32, 50, 1e-4, micro_batch=8, **_GAN, **_PLAIN_ADAM)

_TINY_TRANSFORMER = _transformer(32, 1, 2)
_TINY_TAPS = {"width": 32, "dilations": (1, 3)}
_TINY_TOKENS: Tree = {
    "encoder": _TINY_TAPS,
    "backbone": {"frames": _transformer(32, 2, 2), "codes": _TINY_TRANSFORMER, "window": 16},
}

_TINY_GAN: Tree = {"batch": 2, "frames": 16, "rate": 1e-3, "critic_width": 1} | _GAN
_TINY_MELODIST = _tiny(_melodist(_TINY_TOKENS["backbone"], 8), 2400, **_LITERAL) | _WHOLE_HISTORY
_TINY_LYRICS = {
    "spectrogram-vae": _tiny({"channels": (2, 4, 4, 4), "latent": 8}, frames=CLIP_FRAMES),
    "lyric-vae": _tiny(_lyric_vae(16, 32, 4), frames=CLIP_FRAMES, rate=1e-2),
}
_MINI_BERT = '{"model_type": "bert", "hidden_size": 384, "intermediate_size": 1536}'

PRESETS: dict[str, dict[str, Tree]] = {
    "tiny": {
        "vocal-codec": _tiny({"spans": ("envelope",) * 2, "size": 16}),
        "accompaniment-codec": _tiny({"spans": ("harmony", "sound", "sound"), "size": 16}),
        "vocal-vocoder": _tiny({"network": _TINY_TAPS}),
        "accompaniment-vocoder": _tiny({"network": _TINY_TAPS}),
        "tritower": _tiny({"text": _TINY_TRANSFORMER, "audio": _TINY_TRANSFORMER, "word_width": 16}),
        "svs": _tiny(_TINY_TOKENS),
        "v2a": _tiny(_TINY_TOKENS),
        **_TINY_LYRICS,
        "aligner": _tiny({"network": _TINY_TAPS}),
    },
    "starter": {
        "vocal-codec": _stage({"spans": ("envelope",) * 6, "size": 512}, 600, 128, 16, 3e-3, songs=128, weight_decay=0),
        "accompaniment-codec": _stage(
            {"spans": ("harmony", *("sound",) * 7), "size": 1024}, 600, 128, 16, 3e-3, songs=320, weight_decay=0
        ),
        "vocal-vocoder": _stage({"network": {"width": 128, "dilations": (1, 2, 1, 3)}}, 5000, 12, 48, 1e-3),
        "accompaniment-vocoder": _stage({"network": {"width": 192, "dilations": (1, 2, 4, 1)}}, 5000, 12, 64, 2e-3),
        "tritower": _stage(
            {
                "text": _transformer(128, 2, 4),
                "audio": _transformer(64, 2, 2),
                "word_width": 96,
                "teacher": _MINI_LM,
            },
            *(2000, 32, 128, 1e-3),
        )
        | {"augment": {"spectrogram": False}},
        "svs": _stage(
            {
                "encoder": {"width": 192, "dilations": (1, 2, 4, 8, 1)},
                "backbone": {"frames": _transformer(192, 2, 3), "codes": _transformer(96, 2, 2), "window": 32},
                "sampling": {"guidance": 1},
            },
            *(3000, 32, 72, 2e-3),
            decay=0.7,
        ),
        "v2a": _stage(
            {
                "encoder": {"width": 256, "dilations": (3, 9, 27, 60, 1, 5)},
                "backbone": {"frames": _transformer(192, 2, 3), "codes": _transformer(96, 2, 2), "window": 96},
                "sampling": {"guidance": 1.15},
            },
            *(2000, 12, 192, 2e-3),
            decay=0.7,
        ),
        "spectrogram-vae": _stage({"channels": (8, 16, 32, 32), "latent": 24}, 3000, 32, CLIP_FRAMES, 2e-3, clip=100),
        "lyric-vae": _stage(
            _lyric_vae(192, 448, 16, dropout=0.2, teacher=_MINI_LM), 8000, 32, CLIP_FRAMES, 3e-3, weight_decay=0.1
        ),
        "aligner": _stage({"network": {"width": 160, "dilations": (1, 2, 4, 8, 1)}}, 3000, 24, 100, 3e-3),
    },
    "base": {
        **_both_stems(
            _SOUNDSTREAM,
            _stage({"kind": "unit", "channels": 512}, 150_000, 16, 50, 1e-4, micro_batch=8, **_GAN, **_LONG_RUN),
        ),
        "tritower": _stage(_PAPER_TOWERS, None, 32, 500, 5e-5, epochs=30, **_LONG_RUN),
        "svs": _base_tokens((1, 2, 4, 8, 1), 200),
        "v2a": _base_tokens((3, 9, 27, 60, 1, 5), 500),
        **_large_lyrics(traits=True),
    },
    "paper": {
        **_both_stems(
            _SOUNDSTREAM, _stage({"kind": "unit"}, 150_000, 32, 100, 5e-5, micro_batch=2, **_GAN, **_PLAIN_ADAM)
        ),
        "tritower": _stage(_PAPER_TOWERS, None, 128, 500, 5e-5, epochs=30, micro_batch=16, **_PLAIN_ADAM),
        **{
            name: _stage(
                _melodist(PAPER_BACKBONE, 192), steps, 30_000, 500, 5e-5, micro_batch=2, **_LITERAL, **_PLAIN_ADAM
            )
            | _WHOLE_HISTORY
            for name, steps in (("svs", 80_000), ("v2a", 60_000))
        },
        **_large_lyrics(traits=False),
    },
    "paper-tiny": {
        **_both_stems(
            _tiny({"kind": "soundstream", "channels": 2, "width": 16, "size": 32}, **_TINY_GAN),
            _tiny(
                {"kind": "unit", "token_width": 8, "channels": 64, "block_kernels": (3,), "dilations": (1,)},
                **_TINY_GAN,
            ),
        ),
        "tritower": _tiny(
            {
                "kind": "pretrained",
                "text": _MINI_LM,
                "text_layers": 1,
                "architecture": _MINI_BERT,
                "audio": _TINY_TRANSFORMER,
            },
            rate=3e-4,
        ),
        "svs": _TINY_MELODIST,
        "v2a": _TINY_MELODIST,
        **_TINY_LYRICS,
    },
}

_FINE_TUNING = {"vocal-vocoder": 1500, "accompaniment-vocoder": 800, "svs": 1500, "v2a": 800, "lyric-vae": 300}
"""Steps, at half the starter's learning rates."""
PRESETS["finetune"] = PRESETS["starter"] | {
    name: stage | {"train": stage["train"] | {"steps": steps, "learning_rate": stage["train"]["learning_rate"] / 2}}
    for name, steps in _FINE_TUNING.items()
    for stage in [PRESETS["starter"][name]]
}


def preset_settings(preset: str, component: str) -> Settings[Any]:
    if preset not in PRESETS:
        raise DescantError(f"There is no preset '{preset}'. Choose from: {', '.join(PRESETS)}.")
    return read_settings(component, (PRESETS["starter"] | PRESETS[preset])[component])


def describe_preset(preset: str) -> dict[str, Tree]:
    """Each component's size and settings. Tables that training fills from the corpus count as empty."""
    described: dict[str, Tree] = {}
    models: dict[str, nn.Module] = {}
    for name in COMPONENTS:
        settings = preset_settings(preset, name)
        with torch.device("meta"):
            models[name] = build(name, settings.model, models)
        described[name] = count_parameters(dict(models[name].named_parameters())) | settings.model_dump(mode="json")
    return described
