"""Speaking given phonemes with a Piper voice, and knowing where each one lies."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

from descant.audio.files import Samples
from descant.runtime.errors import DescantError
from descant.score.language.phonemes import IPA, is_vowel, unstressed

SPEECH_RATE = 22050
SPEECH_HOP = 256

_REPOSITORY = "rhasspy/piper-voices"
# LJSpeech's voice learnt from eSpeak's British transcriptions; these are its symbols where they differ from ours.
_SYMBOLS = IPA | {
    "AA": "ɒ",
    "AE": "a",
    "AO": "ɔː",
    "ER": "ɜː",
    "IY": "iː",
    "OW": "əʊ",
    "UW": "uː",
    "CH": "tʃ",
    "JH": "dʒ",
}
_SLOWNESS = 1.7
_EARLY_HOPS, _TRANSITION_HOPS = 1.7, 3


@dataclass(frozen=True)
class Speech:
    samples: Samples
    spans: NDArray[np.float64]
    """[phonemes, 2]: where each phoneme starts and ends, in hops."""


def fetch_voice(voice: str) -> tuple[Path, Path]:
    """The voice's network and config, from the local cache or else from Hugging Face."""
    try:
        return Path(hf_hub_download(_REPOSITORY, voice)), Path(hf_hub_download(_REPOSITORY, f"{voice}.json"))
    except OSError as error:
        raise DescantError(
            f"The Piper voice {voice} can't be downloaded from {_REPOSITORY} on Hugging Face. "
            "Connect to the network once, or set HF_HOME to a cache that holds it."
        ) from error


def speak(words: Sequence[Sequence[str]], voice: str) -> Speech:
    """Say words, each given as its phonemes. The same words always give the same audio."""
    session, ids = _voice(voice)
    symbols = "^"
    firsts: list[int] = []
    for word in words:
        for place, (phoneme, following) in enumerate(zip(word, [*word[1:], ""], strict=True)):
            # The space before a word holds the start of its first consonant.
            firsts.append(len(symbols) - (bool(firsts) and place == 0 and not is_vowel(phoneme)))
            symbols += _spelling(phoneme, following)
        symbols += " "
    # A blank follows every symbol.
    tokens = np.array([[token for symbol in f"{symbols[:-1]},$" for token in (ids[symbol][0], 0)][:-1]])
    scales = np.array([0, _SLOWNESS, 0], dtype=np.float32)
    audio, lengths = session.run(None, {"input": tokens, "input_lengths": np.array([tokens.size]), "scales": scales})
    edges = np.concatenate([[0], lengths.ravel().cumsum()])
    # A sound is heard from the blank before its symbol, and runs until the next one starts.
    heard_from = np.concatenate([[0], edges[1::2]]) - _EARLY_HOPS
    starts = heard_from[[*firsts, len(symbols)]]
    # A vowel takes in the move from the consonant before it, which would be lost if that were sung quickly.
    opens = np.flatnonzero(np.diff([int(is_vowel(phoneme)) for word in words for phoneme in word]) > 0) + 1
    starts[opens] = np.maximum(starts[opens] - _TRANSITION_HOPS, starts[opens - 1])
    return Speech(audio.ravel(), np.stack([starts[:-1], starts[1:]], axis=1))


def _spelling(phoneme: str, following: str) -> str:
    name = unstressed(phoneme)
    if not is_vowel(phoneme):
        return _SYMBOLS[name]
    # To this voice a long back vowel implies an r, as in "car" and "for".
    symbol = {("AA", True): "ɑː", ("AO", False): "ɒ"}.get((name, following == "R"), _SYMBOLS[name])
    # Singers give weak syllables their full vowel.
    return ("" if name == "AX" else "ˈ" if phoneme.endswith("1") else "ˌ") + symbol


@cache
def _voice(voice: str) -> tuple[onnxruntime.InferenceSession, dict[str, list[int]]]:
    network_path, config_path = fetch_voice(voice)
    network = onnx.load(network_path)
    lengths = next(node.output[0] for node in network.graph.node if node.op_type == "Ceil")
    network.graph.output.append(onnx.helper.make_tensor_value_info(lengths, onnx.TensorProto.FLOAT, None))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(network.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return session, json.loads(config_path.read_bytes())["phoneme_id_map"]
