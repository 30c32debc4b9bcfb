"""What the text towers take from pretrained models, by hub name or folder."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from descant.models.pretrained_towers import TEXT_ENCODERS
from descant.runtime.errors import DescantError
from descant.runtime.hub import load_pretrained


def teacher_words(name: str) -> list[str]:
    """The whole English words in the teacher's vocabulary, commonest first."""
    vocabulary = load_pretrained("AutoTokenizer", name).get_vocab()
    return [word for word in sorted(vocabulary, key=vocabulary.get) if word.isascii() and word.isalpha()]


@torch.no_grad()
def distil(name: str, words: Sequence[str], width: int, frame: str = "{}") -> Tensor:
    """[words, width]: the teacher's embedding of each word in `frame`, reduced to its principal components.

    Prompts can then use words that no caption has.
    """
    tokenizer, teacher = load_pretrained("AutoTokenizer", name), load_pretrained("AutoModel", name)
    if width > teacher.config.hidden_size:
        raise DescantError(f"model.word_width must be at most {teacher.config.hidden_size}, the width of {name}.")
    blocks = []
    for start in range(0, len(words), 512):
        tokens = tokenizer(list(map(frame.format, words[start : start + 512])), padding=True, return_tensors="pt")
        blocks.append(F.normalize((teacher(**tokens).last_hidden_state * tokens.attention_mask[..., None]).sum(1)))
    vectors = torch.cat(blocks)
    vectors -= vectors.mean(0)
    axes = torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -width:]
    return F.normalize(vectors @ axes) * width**0.5


def describe_encoder(name: str) -> dict[str, str]:
    """A text encoder's architecture and tokenizer, as JSON. Of CLAP, only the text half."""
    config = load_pretrained("AutoConfig", name)
    config = getattr(config, "text_config", config)
    if config.model_type not in TEXT_ENCODERS:
        raise DescantError(f"{name} is a {config.model_type} model. Set model.text to a BERT, T5 or CLAP model.")
    tokenizer = load_pretrained("AutoTokenizer", name).backend_tokenizer.to_str()
    return {"architecture": config.to_json_string(use_diff=False), "tokenizer": tokenizer}


def encoder_weights(name: str) -> dict[str, Tensor]:
    model = load_pretrained("AutoModel", name)
    return (model.encoder if model.config.model_type == "t5" else getattr(model, "text_model", model)).state_dict()
