"""Each stage of a song and the whole, beside MusicGen and the memory's bandwidth."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch

from descant.bench.machine import TUNE, read_bandwidth
from descant.bench.musicgen import GUIDANCE, time_musicgen
from descant.bench.start_up import time_start_up
from descant.inference.accompaniment import chart_frames, hear, read_prompt
from descant.inference.api import load_models, stream
from descant.inference.decoding.engine import Engine
from descant.inference.decoding.precision import Precision
from descant.inference.loaded import LoadedSet
from descant.inference.pipeline import vocode
from descant.inference.plan import RING_OUT_S
from descant.inference.vocal import sing_codes
from descant.models.components import SONG_COMPONENTS, build
from descant.models.svs import SingerTables
from descant.runtime.timing import FRAME_RATE
from descant.score.adjust import repeated
from descant.score.reading import read_score
from descant.training.presets import preset_settings

_PROMPT = "gentle piano ballad"


def bench_decoding(preset: str, precision: Precision, seconds: float, n_streams: int, peer: bool) -> dict[str, Any]:
    """Speeds are in frames a second. The starter has its own weights, and other presets have random ones."""
    models = load_models("starter", precision) if preset == "starter" else _untrained(preset, precision)
    n_frames, score = round(seconds * FRAME_RATE), repeated(read_score(TUNE), max(0.1, seconds - RING_OUT_S))
    engine, device, stages = models.playing, models.v2a.device, {}

    def timed(name: str, work: Callable[[], Iterable[Any]], count: int = 1) -> list[Any]:
        start_s, made = time.perf_counter(), list(work())
        stages[name] = count * n_frames / (time.perf_counter() - start_s)
        return made

    stream(repeated(score, 0.1), _PROMPT, models=models).collect()  # builds the engines
    sung = timed("svs", lambda: sing_codes(models.singing, models.vocal_codec, score, 0, 0, n_frames))
    vocal = np.concatenate(timed("vocal_vocoder", lambda: vocode(models.vocal_vocoder, sung, models.dtype)))
    heard = timed(
        "hearing", lambda: [hear(models.config("v2a"), models.vocal_codec, vocal, models.vocal_vocoder.sample_rate)]
    )[0]
    frames = {k: torch.from_numpy(x) for k, x in (heard | chart_frames(score.beats, score.chords, n_frames)).items()}
    guided, style = models.v2a.sampling.model_copy(update={"guidance": GUIDANCE}), read_prompt(models.tritower, _PROMPT)

    def streams(count: int, length: int = n_frames) -> list[torch.Tensor]:
        inputs = {name: values[:length] for name, values in frames.items()}
        started = [engine.stream([inputs], style, (seed,), guided).start() for seed in range(count)]
        with ThreadPoolExecutor(count) as readers:
            return list(readers.map(lambda each: torch.cat(list(each), dim=-1), started))

    streams(1, 2)
    played = timed("v2a", partial(streams, 1))
    streams(n_streams, 2)  # the caches grow only once
    timed("streams", partial(streams, n_streams), n_streams)
    timed("accompaniment_vocoder", lambda: vocode(models.accompaniment_vocoder, played, models.dtype))
    start_s = time.perf_counter()
    times_s = [time.perf_counter() - start_s for _ in stream(score, _PROMPT, models=models)]
    together, ours = stages.pop("streams"), stages["v2a"]
    report = {
        "preset": preset,
        "device": str(device),
        "seconds": seconds,
        "v2a_frames_per_s": ours,
        "stages_frames_per_s": stages,
        "song": {"first_audio_s": times_s[0], "whole_s": times_s[-1], "real_time": seconds / times_s[-1]},
        "streams": {"count": n_streams, "frames_per_s": together, "over_one": together / ours},
        "start": time_start_up(),
        **_limits(engine, n_frames, ours),
    }
    if peer:
        with_vocoder, theirs = 1 / (1 / ours + 1 / stages["accompaniment_vocoder"]), time_musicgen(n_frames, device)
        report["musicgen"] = {
            name: speeds
            | {"speed_up": ours / speeds["tokens"], "speed_up_with_vocoder": with_vocoder / speeds["with_vocoder"]}
            for name, speeds in theirs.items()
        }
    return report


def to_text(report: dict[str, Any]) -> str:
    rows = [
        "{preset} size, {seconds:g} s, {precision} on {device}. Frames a second (50 is real time):".format(**report)
    ]
    rows += [f"  {name.replace('_', ' '):<24}{speed:>9.1f}" for name, speed in report["stages_frames_per_s"].items()]
    rows += [
        "  v2a, {count:<2} streams         {frames_per_s:>9.1f}  ({over_one:.2f} times one)".format(
            **report["streams"]
        ),
        "A song: {whole_s:.2f} s, {real_time:.2f} times real time; first audio in {first_audio_s:.2f} s.".format(
            **report["song"]
        ),
    ]
    rows += ["One bar, as a command: {sing_s:.2f} s, {ratio:.2f} times its imports.".format(**report["start"])]
    if "share_of_limit" in report:
        rows += [
            "A V2A frame reads {weights:.0f} MB of weights and {cache:.0f} MB of cache:".format(
                **report["megabytes_per_frame"]
            )
            + " {share_of_limit:.0%} of {bandwidth_gb_per_s:.0f} GB/s.".format(**report)
        ]
    for name, speeds in report.get("musicgen", {}).items():
        text = "{tokens:.1f} frames a second. Speed-up: {speed_up:.2f}; with vocoders, {speed_up_with_vocoder:.2f}."
        rows += [f"MusicGen, {name}: {text.format(**speeds)}"]
    return "\n".join(rows)


def _limits(engine: Engine, n_frames: int, frames_per_s: float) -> dict[str, Any]:
    """What a guided frame must read, and the share of the bandwidth that those bytes come to."""
    backbone, bandwidth = engine.model.backbone, read_bandwidth(engine.model.device)
    if not backbone.prefix and not engine.model.sampling.history_books:  # frames share each read of the weights
        return {"precision": str(engine.dtype).removeprefix("torch."), "bandwidth_gb_per_s": bandwidth / 1e9}
    batch, config, n_books = engine.scheduler.batch, backbone.frames.config, len(backbone.codebooks)
    frames, codes = (
        getattr(part, "weight_bytes", None) or sum(p.nbytes for p in part.parameters())
        for part in (batch.backbone.frames, batch.backbone.codes)
    )
    ahead = (engine.model.n_heading + min(n_frames, backbone.window)) * backbone.prefix
    seen = ahead + np.minimum(np.arange(1, n_frames + 1), backbone.window).mean()
    sizes = {
        "weights": frames + n_books * codes,
        "cache": 4 * config.layers * config.width * seen * batch.dtype.itemsize,
    }
    return {
        "precision": batch.precision,
        "bandwidth_gb_per_s": bandwidth / 1e9,
        "megabytes_per_frame": {name: float(size / 1e6) for name, size in sizes.items()},
        "share_of_limit": float(frames_per_s * sum(sizes.values()) / bandwidth),
        "share_of_limit_by_weights_alone": frames_per_s * sizes["weights"] / bandwidth,
    }


def _untrained(preset: str, precision: Precision) -> LoadedSet:
    """With the starter's text tower and tables, which training would fill."""
    models = load_models("starter", precision)
    tables = {name: getattr(models.svs.config, name) for name in ("phonemes", "singers", "languages", "ranges")}
    for name in (name for name in SONG_COMPONENTS if name != "tritower"):
        config = preset_settings(preset, name).model
        config = config.model_copy(update=tables) if isinstance(config, SingerTables) else config
        models.models[name] = build(name, config, models.models).eval().requires_grad_(False)
    for model in models.models.values():
        model.to(models.device)
    return models
