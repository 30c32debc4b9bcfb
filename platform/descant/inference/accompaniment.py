"""The accompanying stage."""

import logging
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from descant.audio.contour import track_contour
from descant.audio.files import Samples
from descant.audio.level import masked
from descant.inference.decoding import decode
from descant.models.codec import Codec
from descant.models.melodist import MelodistV2a
from descant.models.token_model import Inputs, TokenModel
from descant.models.tritower import MAX_WORDS, Towers, split_words
from descant.runtime.errors import DescantError
from descant.score.frames import Frames, beat_frames, chord_frames
from descant.score.model import Beat, Chord

MAX_PROMPT_CHARACTERS = 2000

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
    return {"text": text, "text_present": present}


def hear(v2a: TokenModel, codec: Codec | None, vocal: Samples, rate: int) -> Frames:
    """What V2A reads of a vocal: its contour or, under a little noise, its codes."""
    if not isinstance(v2a, MelodistV2a) or codec is None:
        return vars(track_contour(vocal, rate))
    return {"vocal_codes": codec.encode(masked(vocal, v2a.config.vocal_noise), rate).T.cpu().numpy()}


def accompany_codes(
    v2a: TokenModel, vocal: Frames, beats: Sequence[Beat], chords: Sequence[Chord], prompt: Inputs, seed: int
) -> Iterator[Tensor]:
    """The accompaniment's codes, [K, T], in chunks. `vocal` is from `hear`."""
    n_frames = len(next(iter(vocal.values())))
    frames = vocal | beat_frames(beats, n_frames) | chord_frames(chords, n_frames)
    inputs = {name: torch.from_numpy(values)[None] for name, values in frames.items()}
    for codes in decode(v2a, inputs, prompt, [(seed, 2)]):
        yield codes[0]
