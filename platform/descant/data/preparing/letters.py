"""Finding English words by CTC forced alignment of their letters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from descant.audio.files import Samples, resample
from descant.data.preparing.viterbi import State, best_path
from descant.runtime.devices import DTYPES, fast_precision
from descant.runtime.hub import load_pretrained
from descant.runtime.timing import FRAME_RATE

RECOGNISER = "facebook/wav2vec2-base-960h"
_RATE, _HOP = 16000, 16000 // FRAME_RATE
_CHUNK, _CONTEXT = 500, 25
_OTHER_WORDS = 3.0
"""The cost of a frame between lines that sounds like a letter: singing that the lyrics leave out."""

Span = tuple[float, float]


@dataclass(frozen=True)
class Heard:
    first: int
    last: int
    """The frames of the word's first and last letters."""
    surprise: float
    """The mean, over its letters, of how far each one's log probability lies under the likeliest symbol's."""


class LetterAligner:
    def __init__(self, name: str, device: torch.device) -> None:
        self.device, self.dtype = device, DTYPES[fast_precision(device)]
        self.ids = load_pretrained("AutoTokenizer", name).get_vocab()
        self.model = load_pretrained("AutoModelForCTC", name).to(device)

    def align(self, vocal: Samples, rate: int, lines: Sequence[Sequence[str]], spans: Sequence[Span]) -> list[Heard]:
        """Each word of the lines, in order. A line is expected within its span of frames."""
        scores, blank = self._scores(resample(vocal, rate, _RATE)), self.model.config.pad_token_id
        between = np.maximum(scores[:, [blank, self.ids["|"]]].max(1), -_OTHER_WORDS)
        scores = np.concatenate([scores, between[:, None]], axis=1)
        states, letters = [rest := State(scores.shape[1] - 1, True)], []
        for line, span in zip(lines, spans, strict=True):
            for place, word in enumerate(line):
                states += [State(self.ids["|"], False, *span), State(blank, True)] if place else []
                letters.append(range(len(states), len(states) + 2 * len(word), 2))
                for letter, following in zip(word, f"{word[1:]} ", strict=True):
                    states += [State(self.ids[letter.upper()], False, *span), State(blank, letter != following)]
            states[-1] = rest
        path = best_path(scores, states)
        starts = np.searchsorted(path, np.arange(len(states) + 1))
        fits = scores[np.arange(len(path)), np.array([state.symbol for state in states])[path]]
        return [
            Heard(
                starts[word[0]],
                starts[word[-1]],
                -float(np.mean([fits[starts[i] : starts[i + 1]].max() for i in word])),
            )
            for word in letters
        ]

    @torch.inference_mode()
    def _scores(self, audio: Samples) -> NDArray[np.float32]:
        """[frames, symbols], with the likeliest symbol of each frame at 0."""
        n_frames = -(-len(audio) // _HOP)
        padded = torch.from_numpy(np.pad(audio / (audio.std() + 1e-7), (200, 200 + _HOP))).to(self.device)
        parts = []
        for start in range(0, n_frames, _CHUNK):
            first = max(0, start - _CONTEXT)
            with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
                logits = self.model(padded[None, first * _HOP : (start + _CHUNK + _CONTEXT) * _HOP + 80]).logits
            parts.append(logits[0, start - first :][:_CHUNK].float())
        logits = torch.cat(parts)[:n_frames]
        return (logits - logits.amax(-1, keepdim=True)).cpu().numpy()
