"""Running one bundle by itself, as the registry's versions of single components do."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel
from torch import Tensor

from descant.audio.files import read_audio
from descant.audio.level import at_stem_level
from descant.audio.spectra import log_mel
from descant.inference.accompaniment import accompany_codes, chart_frames, hear, read_prompt
from descant.inference.decoding.engine import Engine
from descant.inference.listening import hear_file
from descant.inference.lyricist import Brief, Lyricist
from descant.inference.lyrics import lines_for
from descant.inference.vocal import fit_to_singer, sing_codes, singer_index
from descant.models.components import LYRIC_COMPONENTS, TRAINABLE
from descant.models.model_set import load_models, open_bundles
from descant.runtime.timing import count_frames
from descant.score.reading import read_score


class Request(BaseModel):
    """Each component takes some of these. `audio` and `score` are paths."""

    audio: str = ""
    codes: list[list[int]] = []
    prompt: str = ""
    score: str = ""
    singer: str | None = None
    seed: int = 0


class LoneBundle:
    def __init__(self, folder: Path) -> None:
        """`folder` holds the bundle and its parents, and no others."""
        bundles = open_bundles(folder, [name for name in TRAINABLE if (folder / name).is_dir()])
        self.name = list(bundles)[-1]
        self.models: dict[str, Any] = load_models(bundles)

    @cached_property
    def engine(self) -> Engine:
        return Engine(self.models[self.name])

    @torch.inference_mode()
    def run(self, request: Request) -> NDArray[Any]:
        if self.name in LYRIC_COMPONENTS:
            clips = hear_file(self.models["spectrogram-vae"], Path(request.audio))
            if self.name == "spectrogram-vae":
                return clips.latents.numpy()
            lyricist = Lyricist(self.models["spectrogram-vae"], self.models["lyric-vae"])
            return np.array([x.text for x in lines_for(lyricist, clips, Brief(clips.latents), 10, True, request.seed)])
        return self._run(request, self.models[self.name]).cpu().numpy()

    def _run(self, request: Request, model: Any) -> Tensor:
        if self.name.endswith("-vocoder"):
            return torch.cat(list(model.stream([torch.tensor(request.codes)])))
        if self.name == "tritower":
            return model.read(torch.tensor([model.tokenize(request.prompt)], dtype=torch.long))[0][0]
        if self.name == "svs":
            score = read_score(request.score)
            score = fit_to_singer(
                model.config, score, singer := singer_index(model.config, request.singer, score.notes)
            )
            chunks = sing_codes(
                self.engine, self.models["vocal-codec"], score, singer, request.seed, count_frames(score.duration_s)
            )
            return torch.cat(list(chunks), dim=-1)
        samples, rate = read_audio(Path(request.audio))
        if self.name.endswith("-codec"):
            return model.encode(samples, rate)
        samples = at_stem_level(samples, rate)
        if self.name == "aligner":
            return model(log_mel(samples, rate)[None])[0]
        vocal = hear(model.config, self.models.get("vocal-codec"), samples, rate)
        prompt = read_prompt(self.models["tritower"], request.prompt)
        chart = chart_frames((), (), count_frames(len(samples) / rate))
        return torch.cat(list(accompany_codes(self.engine, [vocal], chart, prompt, request.seed)), dim=-1)
