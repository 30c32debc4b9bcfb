"""Lines a second, beside a small GPT-2."""

from pathlib import Path
from typing import Any

import torch

import descant
from descant.audio.character import CLIP_S
from descant.audio.files import read_audio
from descant.bench.machine import TUNE, best_time_s
from descant.inference.api import load_lyricist
from descant.inference.listening import hear_music
from descant.inference.lyricist import Brief
from descant.inference.lyrics import Line, lines_for
from descant.runtime.hub import load_pretrained

PEER = "distilbert/distilgpt2"


def bench_lyrics(models: str, clip: Path | None, count: int) -> dict[str, Any]:
    """Both are loaded, on the CPU. Ours starts from samples; the peer writes as many tokens as our longest line."""
    if clip:
        samples, rate = read_audio(clip)
    else:
        song = descant.sing(TUNE, "folk", progress=False)
        samples, rate = song.accompaniment, song.sample_rate
    lyricist, cpu = load_lyricist(models), torch.device("cpu")

    def write() -> list[Line]:
        clips = hear_music(lyricist.listener, samples[: CLIP_S * rate], rate)
        return lines_for(lyricist, clips, Brief(clips.latents), count, False, 0)

    tokenizer, peer = load_pretrained("AutoTokenizer", PEER), load_pretrained("AutoModelForCausalLM", PEER)
    lengths = [len(ids) for ids in tokenizer([f"{line}\n" for line in write()])["input_ids"]]
    n_tokens, starts = max(lengths), torch.full((count, 1), tokenizer.eos_token_id)

    def generate() -> None:
        peer.generate(starts, do_sample=True, min_new_tokens=n_tokens, max_new_tokens=n_tokens, pad_token_id=0)

    ours_s, peer_s = best_time_s(write, cpu, 5), best_time_s(generate, cpu, 3)
    figures = {"lines": len(lengths), "peer": PEER, "peer_tokens": n_tokens, "mean_tokens": sum(lengths) / len(lengths)}
    return figures | {"seconds": ours_s, "peer_seconds": peer_s, "speed_up": peer_s / ours_s}
