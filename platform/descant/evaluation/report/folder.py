"""The report's folder: its page, each song's inputs and audio, and the listening test."""

import json
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from descant.audio.files import write_audio
from descant.evaluation.held_out import HeldOutSong
from descant.evaluation.measures import Values
from descant.evaluation.report.listening import RATINGS, ListeningTest
from descant.evaluation.report.pages import write_page
from descant.evaluation.report.picture import draw_song
from descant.evaluation.scorer import Takes
from descant.evaluation.table import headline, sections
from descant.runtime.errors import DescantError, is_installed
from descant.runtime.storage import Location, names_in, staged
from descant.tracking.runs import TrackedRun

FIGURES = "report.json"


def write_report(out: Location, overwrite: bool, run: Callable[..., dict[str, Any]]) -> dict[str, Any]:
    """`run` is `evaluate`, with all but `keep` given. The report goes to MLflow too, where that is installed."""
    if out.is_file() or (names_in(out) and not (out / FIGURES).exists()):
        raise DescantError(f"{out} exists and is not a report. Choose a new or empty folder for --report.")
    if names_in(out / RATINGS):
        raise DescantError(f"{out} holds ratings, which fit only its own listening test. Choose another --report.")
    if names_in(out) and not overwrite:
        raise DescantError(f"{out} holds a report. Choose another --report, or add --overwrite to replace it.")
    with tempfile.TemporaryDirectory() as scratch:
        gallery = _Gallery(Path(scratch))
        gallery.finish(report := run(keep=gallery.keep))
        with staged(out) as draft:
            shutil.copytree(scratch, draft)
        if is_installed("mlflow"):
            _track(report, Path(scratch))
    return report


def _track(report: dict[str, Any], folder: Path) -> None:
    facts = {key: report[key] for key in ("models", "held_out", "singer", "seed", "recogniser", "songs")}
    with (tracked := TrackedRun.open("evaluate", facts)).running():
        figures = {f"{name}/{source}": x for name, row in report["measures"].items() for source, x in row.items()}
        tracked.log(0, {re.sub("[,:]", "", name): figure for name, figure in figures.items()})
        tracked.attach(folder, "report")


class _Gallery:
    def __init__(self, folder: Path) -> None:
        self.folder, self.songs, self.test = folder, list[dict[str, Any]](), ListeningTest(folder)

    def keep(self, song: HeldOutSong, vocals: Takes, backings: Takes, pitches: dict[str, Values]) -> None:
        sheet, stems = song.sheet, {"vocal": vocals, "accompaniment": backings}
        (folder := self.folder / "songs" / sheet.name).mkdir(parents=True)
        shutil.copyfile(sheet.file, folder / f"score{sheet.file.suffix}")
        (folder / "prompt.txt").write_text(sheet.prompt + "\n", encoding="utf-8")
        players: dict[str, dict[str, str]] = {}
        for stem, takes in stems.items():
            for source, audio in takes.items():
                players.setdefault(source, {})[stem] = name = f"{'-'.join(source.replace(',', '').split())}-{stem}.flac"
                write_audio(folder / name, audio.clip(-1, 1), song.sample_rate)
        shown = {f"{name}\n{stem}": x for stem, takes in stems.items() for name, x in takes.items() if "," not in name}
        draw_song(folder / "picture.png", song, shown, pitches)
        self.songs.append({"name": sheet.name, "prompt": sheet.prompt, "players": players})
        self.test.add(song, vocals, backings)

    def finish(self, report: dict[str, Any]) -> None:
        self.test.finish()
        values = {"headline": headline(report), "sections": sections(report), "songs": self.songs}
        write_page(self.folder / "index.html", "report.html", **values, notes=report["notes"], lines=report["lines"])
        (self.folder / FIGURES).write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
