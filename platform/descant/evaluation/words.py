"""Word error: what a speech recogniser hears in each sung line, against what was written."""

import re
from collections.abc import Sequence

import jiwer
import numpy as np
import torch
from numpy.typing import NDArray
from transformers import WhisperForConditionalGeneration, WhisperProcessor
from transformers.utils import logging

from descant.audio.files import Samples, resample
from descant.runtime.devices import DTYPES, default_device, fast_precision
from descant.runtime.errors import DescantError
from descant.score.language.mandarin import read_characters, toneless

RECOGNISER = "openai/whisper-small"
_RATE = 16000
_BATCH = 8


class Listener:
    def __init__(self, name: str = RECOGNISER) -> None:
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        device = default_device()
        try:
            self.processor = WhisperProcessor.from_pretrained(name)
            self.model = WhisperForConditionalGeneration.from_pretrained(name, dtype=DTYPES[fast_precision(device)])
        except OSError as error:
            raise DescantError(
                f"The recogniser {name} can't be loaded. Connect to Hugging Face once, or give a folder that holds it."
            ) from error
        self.model.to(device)

    @torch.inference_mode()
    def transcribe(self, clips: Sequence[Samples], sample_rate: int, language: str) -> list[str]:
        heard = []
        for start in range(0, len(clips), _BATCH):
            batch = [resample(clip, sample_rate, _RATE) for clip in clips[start : start + _BATCH]]
            features = self.processor(batch, sampling_rate=_RATE, return_tensors="pt").input_features
            features = features.to(self.model.device, self.model.dtype)
            tokens = self.model.generate(features, language=language, task="transcribe", max_new_tokens=48)
            heard += [text.strip() for text in self.processor.batch_decode(tokens, skip_special_tokens=True)]
        return heard

    def units(self, line: str, language: str) -> str:
        """Normalised words or, of Mandarin, toneless syllables, since singing has no tones."""
        if language != "zh":
            return self.processor.tokenizer.normalize(line)
        pieces = re.findall("[A-Za-z]+|[^\\W_]", line)
        read = iter(read_characters("".join(piece for piece in pieces if not piece.isascii())))
        return " ".join(piece.lower() if piece.isascii() else toneless(next(read)) or piece for piece in pieces)

    def errors(self, written: Sequence[str], heard: Sequence[str], language: str) -> NDArray[np.float64]:
        """[lines, 2]: the units that were substituted, lost or added, and those that were written."""
        counts = []
        for line, guess in zip(written, heard, strict=True):
            found = jiwer.process_words(units := self.units(line, language), self.units(guess, language))
            counts.append((found.substitutions + found.deletions + found.insertions, len(units.split())))
        return np.array(counts, dtype=float).reshape(-1, 2)
