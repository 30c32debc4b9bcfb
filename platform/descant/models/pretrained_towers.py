"""The paper's towers: BERT, or T5 or CLAP's text encoder in its place, and two Audio Spectrogram Transformers."""

import json
from typing import Any, Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from descant.audio.files import Samples
from descant.audio.spectra import MEL_RATE, log_mel
from descant.models.transformer import TransformerConfig
from descant.models.tritower import MAX_WORDS, PATCH, Towers, TowersConfig
from descant.runtime.errors import require_extra
from descant.runtime.timing import FRAME_RATE

_HOP, _BANDS = 256, 128
TEXT_ENCODERS = {"bert": "BertModel", "t5": "T5EncoderModel", "clap_text_model": "ClapTextModel"}
"""The classes of `transformers` that a bundle may name."""


class PretrainedTowersConfig(TowersConfig):
    kind: Literal["pretrained"] = "pretrained"
    text: str = "google-bert/bert-base-uncased"
    """The BERT, T5 or CLAP model that the text tower starts from, by hub name or folder."""
    text_layers: PositiveInt | None = None
    """Keep only this many of its layers."""
    frozen: bool = False
    """Leave its weights as they are, as the paper does with T5 and CLAP."""
    audio: TransformerConfig
    frames: int = Field(500, ge=16)
    architecture: str = '{"model_type": "bert"}'
    tokenizer: str = ""
    """Training fills these three, the last two as JSON, so that the bundle needs no hub."""


class SpectrogramTransformer(nn.Module):
    def __init__(self, config: PretrainedTowersConfig) -> None:
        from transformers import ASTConfig, ASTModel

        super().__init__()
        shape = ASTConfig(
            hidden_size=config.audio.width,
            num_hidden_layers=config.audio.layers,
            num_attention_heads=config.audio.heads,
            intermediate_size=4 * config.audio.width,
            patch_size=PATCH,
            frequency_stride=PATCH,
            time_stride=PATCH,
            num_mel_bins=_BANDS,
            max_length=-(-config.frames * MEL_RATE // FRAME_RATE // _HOP),
        )
        self.encoder, self.project = ASTModel(shape), nn.Linear(config.audio.width, config.joint_width)
        nn.init.normal_(self.encoder.embeddings.position_embeddings, std=0.02)

    def forward(self, mel: Tensor) -> Tensor:
        return F.normalize(self.project(self.encoder(mel.float()).last_hidden_state[:, 0]).float(), dim=-1)


class PretrainedTowers(Towers):
    def __init__(self, config: PretrainedTowersConfig) -> None:
        require_extra("platform", "transformers")
        from tokenizers import Tokenizer

        super().__init__()
        self.config, self.text = config, _text_encoder(config).requires_grad_(not config.frozen)
        self.text_width = self.text.config.hidden_size
        self.text_project = nn.Linear(self.text_width, config.joint_width)
        self.vocal, self.accompaniment = SpectrogramTransformer(config), SpectrogramTransformer(config)
        self.tokenizer: Any = Tokenizer.from_str(config.tokenizer) if config.tokenizer else None
        if self.tokenizer:
            self.tokenizer.no_padding()
            self.tokenizer.enable_truncation(1 + MAX_WORDS)

    def tokenize(self, text: str) -> list[int]:
        return [index + 1 for index in self.tokenizer.encode(text).ids]

    def knows(self, word: str) -> bool:
        """The tokenizer's stand-in for what it can't spell is a special token, which decodes to nothing."""
        return bool(self.tokenizer.decode(self.tokenizer.encode(word).ids).strip())

    def read(self, ids: Tensor, noise: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        present, is_t5 = ids > 0, self.text.config.model_type == "t5"
        tokens = torch.where(present, ids - 1, self.text.config.pad_token_id)
        device = ids.device.type
        # T5 was trained in bf16, and overflows in fp16.
        with torch.autocast(device, enabled=torch.is_autocast_enabled(device) and not is_t5):
            hidden = self.text(input_ids=tokens, attention_mask=present.long()).last_hidden_state
        summary = (hidden * present[..., None]).sum(1) / present.sum(1, keepdim=True) if is_t5 else hidden[:, 0]
        return F.normalize(self.text_project(summary).float(), dim=-1), hidden, present

    @staticmethod
    def spectrogram(samples: Samples) -> Tensor:
        """Of audio at `MEL_RATE`."""
        return log_mel(samples, MEL_RATE, _HOP, _BANDS)


def _text_encoder(config: PretrainedTowersConfig) -> Any:
    import transformers

    fields = json.loads(config.architecture)
    if (kind := fields.get("model_type")) not in TEXT_ENCODERS:
        raise ValueError(f"text must be a BERT, T5 or CLAP model, not {kind}")
    model = getattr(transformers, TEXT_ENCODERS[kind])
    # Only plain settings pass: others could name an attention kernel to fetch and run.
    known = model.config_class().to_dict()
    fields = {key: 0.0 if "dropout" in key else fields[key] for key in fields.keys() & known if key[0] != "_"}
    shape = model.config_class(**fields)
    shape.num_hidden_layers = min(shape.num_hidden_layers, config.text_layers or shape.num_hidden_layers)
    encoder = model(shape).encoder if kind == "t5" else model(shape, add_pooling_layer=False)
    for module in encoder.modules():  # CLAP would store its constant ids, and a bundle holds only parameters
        for name, constant in list(module.named_buffers(recurse=False)):
            module.register_buffer(name, constant, persistent=False)
    return encoder
