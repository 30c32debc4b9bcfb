"""Turning tags into captions, by template or with a language model."""

from collections.abc import Sequence
from functools import lru_cache
from random import Random

import torch

from descant.runtime.hub import load_pretrained

_TEMPLATES = ("{}", "a song that is {}", "{} music", "the accompaniment sounds {}", "a {} backing track")
_REQUEST = "Write one sentence that describes a piece of music with these attributes: {}."


def from_templates(tags: Sequence[str]) -> tuple[str, ...]:
    """Each takes some of the tags, in an order of its own."""
    rng = Random(" ".join(tags))
    picks = [rng.sample(tags, rng.randint((len(tags) + 1) // 2, len(tags))) for _ in _TEMPLATES] if tags else []
    return tuple(template.format(", ".join(pick)) for template, pick in zip(_TEMPLATES, picks, strict=False))


class Captioner:
    """An instruction-tuned model, of either the T5 or the chat kind."""

    def __init__(self, name: str, device: torch.device) -> None:
        self.answers_apart = load_pretrained("AutoConfig", name).is_encoder_decoder
        self.tokenizer = load_pretrained("AutoTokenizer", name)
        self.model = load_pretrained("AutoModelForSeq2SeqLM" if self.answers_apart else "AutoModelForCausalLM", name)
        self.model.to(device)
        self.describe = lru_cache(1024)(self._describe)

    @torch.inference_mode()
    def _describe(self, tags: tuple[str, ...]) -> str:
        request = _REQUEST.format(", ".join(tags)[:1000])
        if self.tokenizer.chat_template:
            turn = [{"role": "user", "content": request}]
            request = self.tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)
        tokens = self.tokenizer(request, return_tensors="pt").to(self.model.device)
        made = self.model.generate(**tokens, max_new_tokens=48, do_sample=False, no_repeat_ngram_size=3)[0]
        answer = made if self.answers_apart else made[tokens.input_ids.shape[1] :]
        return " ".join(self.tokenizer.decode(answer, skip_special_tokens=True).split())
