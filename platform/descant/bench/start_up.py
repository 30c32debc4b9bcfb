"""How long the command takes to start."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import torch

from descant.bench.machine import TUNE, best_time_s

_LIBRARIES = "music21, pycrfsuite, pydantic, rich.progress, safetensors.torch, soundfile, soxr, swift_f0, torch, typer"


def time_start_up() -> dict[str, float]:
    """A whole `descant sing` of one bar with the starter, beside importing the libraries that it needs."""
    with tempfile.TemporaryDirectory() as scratch:
        (bar := Path(scratch, "bar.musicxml")).write_text(_first_bar(), encoding="utf-8")
        sing = [
            "from descant.cli.main import main; main()",
            "sing",
            bar,
            "--prompt",
            "piano",
            "--overwrite",
            "--out",
            scratch,
        ]
        runs = (
            partial(subprocess.run, [sys.executable, "-c", *each], check=True, capture_output=True)
            for each in (sing, [f"import {_LIBRARIES}"])
        )
        sing_s, import_s = (best_time_s(run, torch.device("cpu"), 2) for run in runs)
    return {"sing_s": sing_s, "import_s": import_s, "ratio": sing_s / import_s}


def _first_bar() -> str:
    root = ElementTree.parse(TUNE).getroot()
    for part in root.iterfind("part"):
        part[:] = part[: 1 + next(at for at, bar in enumerate(part) if bar.find("note/lyric") is not None)]
    return ElementTree.tostring(root, encoding="unicode")
