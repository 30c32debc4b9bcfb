"""One song's picture: its pitch against the score, and its spectrograms."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from descant.audio.files import Samples
from descant.audio.spectra import mel_power
from descant.evaluation.held_out import HeldOutSong
from descant.evaluation.measures import PITCH_FRAME_RATE, Values


def draw_song(file: Path, song: HeldOutSong, stems: Mapping[str, Samples], pitches: Mapping[str, Values]) -> None:
    figure = Figure((13, 2.6 + 1.1 * len(stems)), layout="constrained")
    top, *rows = figure.subplots(1 + len(stems), sharex=True, height_ratios=[2.4] + [1] * len(stems))
    midi, starts_s, lengths_s = np.array([(n.midi, n.start_s, n.duration_s) for n in song.score.notes]).T
    top.barh(midi, lengths_s, 1, starts_s, color="#e3dfd6", edgecolor="white", label="score")
    for source, pitch in pitches.items():
        top.plot(np.arange(len(pitch)) / PITCH_FRAME_RATE, pitch, linewidth=0.9, label=source)
    top.set(ylim=(midi.min() - 3, midi.max() + 3), ylabel="MIDI pitch")
    top.legend(loc="lower right", ncols=5, fontsize=8)
    for axes, (title, audio) in zip(rows, stems.items(), strict=True):
        level_db = 10 * (mel_power(torch.from_numpy(audio), song.sample_rate, 1024, 480, 96) + 1e-9).log10()
        span, peak_db = (0, len(audio) / song.sample_rate, 0, 1), float(level_db.max())
        axes.imshow(level_db.T, "magma", aspect="auto", origin="lower", extent=span, vmin=peak_db - 70)
        axes.set_yticks([])
        axes.set_ylabel(title, fontsize=8)
    rows[-1].set_xlabel("seconds")
    figure.savefig(file, dpi=90)
