"""The accompanying stage."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeGuard

import torch
from torch import Tensor

from descant.audio.contour import track_contour
from descant.audio.files import Samples
from descant.audio.level import masked
from descant.audio.windows import windows
from descant.inference.decoding.engine import Engine
from descant.models.codec import Codec
from descant.models.melodist import MelodistV2aConfig
from descant.models.token_model import Inputs, TokenModelConfig
from descant.models.tritower import MAX_WORDS, Towers, split_words
from descant.runtime.errors import DescantError
from descant.runtime.timing import FRAME_RATE
from descant.score.frames import Frames, beat_frames, chord_frames
from descant.score.model import Beat, Chord

MAX_PROMPT_CHARACTERS = 2000
_HEARING_FRAMES = {False: 12, True: 32}
"""The context that a contour needs, and that codes do."""
_TRACKER_FRAMES = 4
"""The pitch tracker's frames and ours start together once in this many."""

log = logging.getLogger(__name__)


@torch.inference_mode()
def read_prompt(tower: Towers, prompt: str) -> Inputs:
    """The text tower's unpooled output, as V2A's inputs for one row."""
    if len(prompt) > MAX_PROMPT_CHARACTERS:
        raise DescantError(f"The prompt is longer than {MAX_PROMPT_CHARACTERS} characters. Shorten it.")
    words, ids = split_words(prompt), tower.tokenize(prompt)
    if not any(map(tower.knows, words)):
        raise DescantError(
            f"The prompt {prompt!r} has no word that this model set knows. "
            "Describe the accompaniment in English, such as 'gentle piano ballad'."
        )
    if unknown := [word for word in words if not tower.knows(word)]:
        log.warning("Prompt words that this model set does not know are left out: %s.", ", ".join(unknown))
    if len(ids) > MAX_WORDS:
        log.warning("Only the first %d words or word pieces of the prompt are read.", MAX_WORDS)
    _, text, present = tower.read(torch.tensor([ids[: 1 + MAX_WORDS]], device=next(tower.parameters()).device))
    return {"text": text.cpu(), "text_present": present.cpu()}


def reads_codes(v2a: TokenModelConfig) -> TypeGuard[MelodistV2aConfig]:
    return isinstance(v2a, MelodistV2aConfig)


def hear(v2a: TokenModelConfig, codec: Codec | None, vocal: Samples, rate: int) -> Frames:
    """What V2A reads of a vocal: its contour or, under a little noise, its codes."""
    if not reads_codes(v2a) or codec is None:
        return vars(track_contour(vocal, rate))
    return {"vocal_codes": codec.encode(masked(vocal, v2a.vocal_noise), rate).T.cpu().numpy()}


def listen(v2a: TokenModelConfig, codec: Codec | None, vocal: Iterable[Samples], rate: int) -> Iterator[Frames]:
    """`hear`, of a vocal that comes in chunks of whole frames."""
    hop = rate // FRAME_RATE
    for window in windows(vocal, _HEARING_FRAMES[reads_codes(v2a)] * hop, _TRACKER_FRAMES * hop):
        new = slice(window.new.start // hop, window.new.stop // hop)
        yield {name: values[new] for name, values in hear(v2a, codec, window.samples, rate).items()}


def chart_frames(beats: Sequence[Beat], chords: Sequence[Chord], n_frames: int) -> Frames:
    return beat_frames(beats, n_frames) | chord_frames(chords, n_frames)


def accompany_codes(
    engine: Engine, vocal: Iterable[Frames], chart: Frames, prompt: Inputs, seed: int
) -> Iterator[Tensor]:
    """The accompaniment's codes, [K, T], in chunks. `vocal` is from `listen` or `hear`."""

    def inputs() -> Iterator[Inputs]:
        done = 0
        for heard in vocal:
            span = slice(done, done := done + len(next(iter(heard.values()))))
            frames = heard | {name: values[span] for name, values in chart.items()}
            yield {name: torch.from_numpy(values) for name, values in frames.items()}

    return iter(engine.stream(inputs(), prompt, (seed, 2)))
