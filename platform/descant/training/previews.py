"""A validation preview as files: its audio, and one picture of its spectrograms."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib.figure import Figure

from descant.audio.files import write_audio
from descant.audio.spectra import log_mel
from descant.training.tasks.base import Preview


@contextmanager
def preview_files(preview: Preview) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        pictures = {name: values.float().cpu() for name, values in preview.pictures.items()}
        for name, audio in preview.audio.items():
            samples = audio.float().clamp(-1, 1).cpu().numpy()
            write_audio(Path(scratch, f"{name}.wav"), samples, preview.sample_rate)
            pictures[name] = log_mel(samples, preview.sample_rate, hop=160, bands=96)
        figure = Figure(figsize=(8, 2.5 * len(pictures)))
        scale = {"vmin": min(float(x.min()) for x in pictures.values())}
        scale["vmax"] = max(float(x.max()) for x in pictures.values())
        for axes, (name, values) in zip(
            figure.subplots(len(pictures), squeeze=False)[:, 0], pictures.items(), strict=True
        ):
            axes.imshow(values.T.numpy(), origin="lower", aspect="auto", cmap="magma", **scale)
            axes.set(ylabel=name, xticks=[], yticks=[])
        figure.savefig(Path(scratch, "spectrograms.png" if preview.audio else "picture.png"))
        yield Path(scratch)
