"""Separating a vocal from its mix with Demucs."""

from pathlib import Path

import numpy as np
import torch

from descant.audio.files import Samples, fit_length, resample
from descant.runtime.errors import DescantError, require_extra

SEPARATOR = "htdemucs"


class Separator:
    def __init__(self, name: str, device: torch.device) -> None:
        """`name` is a Demucs model on Hugging Face, or one of its safetensors files."""
        require_extra("prepare", "demucs")
        from demucs.hf import get_hf_model, load_safetensors_model
        from safetensors import SafetensorError

        try:
            # Demucs's own `get_model` would fall back to a server of pickles.
            self.model = (load_safetensors_model(name) if Path(name).is_file() else get_hf_model(name)).eval()
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise DescantError(
                f"Demucs's model {name} can't be loaded. Connect to Hugging Face once, give --separator its "
                "safetensors file, or add --solo if the recordings are a voice alone."
            ) from error
        self.device = device

    def vocal(self, mix: Samples, rate: int, out_rate: int) -> Samples:
        """From [samples] or [samples, 2], to mono."""
        from demucs.apply import apply_model

        stereo = np.stack([mix, mix], axis=1) if mix.ndim == 1 else mix
        audio = torch.from_numpy(resample(stereo, rate, self.model.samplerate).T.copy())
        level = audio.mean(0).std() + 1e-8
        sources = apply_model(self.model, audio[None] / level, shifts=0, device=self.device)[0]
        vocal = (sources[self.model.sources.index("vocals")].mean(0) * level).cpu().numpy()
        return fit_length(resample(vocal, self.model.samplerate, out_rate), round(len(mix) * out_rate / rate))
