"""Pretrained models that listen for the evaluation. None of them has a part in training."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from descant.audio.files import Samples, resample
from descant.runtime.devices import default_device
from descant.runtime.errors import DescantError

Vectors = NDArray[np.float64]

USUAL = {
    "fad": "laion/clap-htsat-unfused",
    "kld": "MIT/ast-finetuned-audioset-10-10-0.4593",
    "clap": "laion/clap-htsat-unfused",
    "singer": "microsoft/wavlm-base-plus-sv",
}
_CLIP_S, _HOP_S = 10, 5


class Ear:
    def __init__(self, name: str, tags: bool = False) -> None:
        config = transformers.AutoConfig.from_pretrained(name)
        heads = "".join(config.architectures or ())
        self.is_clap, self.is_speaker, self.tags = config.model_type == "clap", "XVector" in heads, tags
        if tags and "Classification" not in heads:
            raise ValueError("it is not an audio classifier")
        loader = transformers.AutoModelForAudioXVector if self.is_speaker else transformers.AutoModel
        loader = transformers.AutoModelForAudioClassification if tags else loader
        self.name, self.features = name, transformers.AutoFeatureExtractor.from_pretrained(name)
        if not hasattr(self.features, "sampling_rate"):
            raise ValueError("it is not a model of audio")
        self.model = loader.from_pretrained(name).to(default_device())

    def hear(self, audio: Samples, sample_rate: int) -> Vectors:
        """[clips, D], for ten seconds in every five: embeddings or, of a tagger, each tag's chance."""
        rate = self.features.sampling_rate
        audio = resample(audio, sample_rate, rate)
        starts = range(0, max(1, len(audio) - _CLIP_S * rate + 1), _HOP_S * rate)
        return np.stack([self._hear(audio[start : start + _CLIP_S * rate]) for start in starts])

    @torch.inference_mode()
    def read(self, texts: Sequence[str]) -> Vectors:
        tokenizer = transformers.AutoTokenizer.from_pretrained(self.name)
        tokens = tokenizer(list(texts), padding=True, truncation=True, return_tensors="pt").to(self.model.device)
        return self.model.get_text_features(**tokens).pooler_output.double().cpu().numpy()

    @torch.inference_mode()
    def _hear(self, clip: Samples) -> Vectors:
        rate = self.features.sampling_rate
        inputs: Any = self.features(clip, sampling_rate=rate, return_tensors="pt").to(self.model.device)
        if self.tags:
            found = self.model(**inputs).logits.sigmoid()
        elif self.is_clap:
            found = self.model.get_audio_features(**inputs).pooler_output
        elif self.is_speaker:
            found = self.model(**inputs).embeddings
        else:
            encoder = self.model.get_encoder() if self.model.config.is_encoder_decoder else self.model
            frames = encoder(**inputs).last_hidden_state
            # Whisper pads every clip to one length.
            heard = len(clip) / getattr(self.features, "n_samples", len(clip))
            found = frames[:, : max(1, round(heard * frames.shape[1]))].mean(1)
        return found[0].double().cpu().numpy()


def load_ears(chosen: Mapping[str, str]) -> tuple[dict[str, Ear], list[str]]:
    """By role, with notes for the report. An empty name leaves a role out, as does a usual model that can't be had."""
    if unknown := chosen.keys() - USUAL.keys():
        raise DescantError(f"--ear has no role '{min(unknown)}'. Write ROLE=NAME, with one of: {', '.join(USUAL)}.")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    ears: dict[str, Ear] = {}
    notes = []
    for role, name in (USUAL | dict(chosen)).items():
        if not name:
            continue
        try:
            same = [ear for ear in ears.values() if (ear.name, ear.tags) == (name, role == "kld")]
            ear = same[0] if same else Ear(name, tags=role == "kld")
            if role == "clap" and not ear.is_clap:
                raise ValueError("it is not a CLAP model")
        except (OSError, ValueError) as error:
            reason = "it can't be downloaded or found" if isinstance(error, OSError) else str(error).splitlines()[0]
            if role in chosen:
                raise DescantError(
                    f"{name} can't serve for {role}: {reason}. Give another hub name or folder."
                ) from None
            notes.append(f"Not measured: {role}, which needs {name}; {reason}.")
            continue
        ears[role] = ear
        alike = name == USUAL[role] and role != "fad"  # the paper does not name FAD's embedding
        notes.append(f"{role} is from {name}" + ("." if alike else ", and not comparable with the paper's."))
    return ears, notes
