"""The paper's listening tests: a blind page, and the scoring of what listeners save from it."""

import secrets
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from scipy import stats

from descant.audio.files import Samples, write_audio
from descant.audio.level import at_stem_level
from descant.evaluation.held_out import HeldOutSong
from descant.evaluation.report.pages import write_page
from descant.runtime.config import Config
from descant.runtime.errors import DescantError

RATINGS = "ratings"
# The question, what is played for it, and the top of its scale, which starts at 1.
QUESTIONS = {
    "MOS": ("How natural and clean is the singing?", ("vocal",), 5),
    "SMOS": ("How alike are these two voices? Ignore the words and the tune.", ("vocal", "singer"), 5),
    "OVL": ("How good is this music overall?", ("accompaniment",), 100),
    "REL": ("How well does the music match the description?", ("accompaniment",), 100),
    "MEL": ("How well does the accompaniment keep time and harmony with the voice?", ("mix",), 100),
}
_PAGE, _KEY = "listening", "listening-key.json"
_CLIP_S = 10
_Key = TypeAdapter(dict[str, str])
"""Each item's source."""


class _Sheet(Config):
    listener: str
    ratings: dict[str, dict[str, int]]


class ListeningTest:
    """The page's folder can be given out: nothing in it, not even an order or a level, tells an item's source."""

    def __init__(self, report: Path) -> None:
        self.report, self.key, self.items = report, dict[str, str](), list[dict[str, Any]]()
        (report / _PAGE).mkdir()

    def add(self, song: HeldOutSong, vocals: dict[str, Samples], backings: dict[str, Samples]) -> None:
        """A system with only one stem is asked only about that, beside the reference's other."""
        rate, notes = song.sample_rate, song.score.notes
        start, end = round(max(0, notes[0].start_s - 0.5) * rate), round((notes[-1].end_s + 0.5) * rate)

        def clip(audio: Samples, first: int = start) -> Samples:
            return at_stem_level(audio[first : first + _CLIP_S * rate], rate)

        for source in (name for name in vocals | backings if "," not in name):
            item, clips = secrets.token_hex(6), dict[str, Samples]()
            if source in vocals:
                clips |= {"vocal": clip(vocals[source]), "singer": clip(song.vocal, max(0, end - _CLIP_S * rate))}
            if source in backings:
                mix = clip(vocals.get(source, song.vocal)) + 0.7 * clip(backings[source])
                clips |= {"accompaniment": clip(backings[source]), "mix": mix}
            for name, audio in clips.items():
                write_audio(self.report / _PAGE / f"{item}-{name}.flac", audio.clip(-1, 1), rate)
            asked = [name for name, (_, played, _) in QUESTIONS.items() if played[0] in clips]
            self.items.append({"id": item, "prompt": song.sheet.prompt, "asked": asked})
            self.key[item] = source

    def finish(self) -> None:
        items = sorted(self.items, key=lambda item: item["id"])
        write_page(self.report / _PAGE / "index.html", "listening.html", items=items, questions=QUESTIONS)
        (self.report / _KEY).write_bytes(_Key.dump_json(self.key, indent=1))


def score_ratings(report: Path) -> dict[str, dict[str, dict[str, Any]]]:
    """By question and source: the mean of the listeners' means, with Student's 95% interval if they are two or more."""
    if not (report / _KEY).is_file():
        raise DescantError(f"{report} is not a report. Give the folder that `descant evaluate --report` wrote.")
    key = _Key.validate_json((report / _KEY).read_bytes())
    sheets = [_read_sheet(file, key) for file in sorted((report / RATINGS).glob("[!.]*.json"))]
    # Of a listener who saved twice, the fuller sheet counts.
    latest = {sheet.listener: sheet for sheet in sorted(sheets, key=lambda s: sum(map(len, s.ratings.values())))}
    given: defaultdict[tuple[str, str], defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for listener, sheet in latest.items():
        for item, answers in sheet.ratings.items():
            for question, rating in answers.items():
                given[question, key[item]][listener].append(rating)
    if not given:
        raise DescantError(f"{report / RATINGS} has no ratings. Put there the files that listeners save from the page.")
    return {
        question: {source: _summary(given[asked, source]) for asked, source in sorted(given) if asked == question}
        for question in QUESTIONS
    }


def ratings_table(scores: dict[str, dict[str, dict[str, Any]]]) -> str:
    return "\n".join(
        f"{question:<6}{source:<14}{each['mean']:6.2f}"
        + (f" ± {each['margin']:<6.2f}" if each["margin"] is not None else " " * 9)
        + f" listeners: {each['listeners']}, ratings: {each['ratings']}"
        for question, sources in scores.items()
        for source, each in sources.items()
    )


def _read_sheet(file: Path, key: dict[str, str]) -> _Sheet:
    try:
        sheet = _Sheet.model_validate_json(file.read_bytes())
    except ValueError:
        raise DescantError(f"{file} was not saved from the listening page. Move it out of the folder.") from None
    if sheet.ratings.keys() - key.keys():
        raise DescantError(f"{file} is from another report's listening test. Move it to that report.")
    for question, rating in (pair for answers in sheet.ratings.values() for pair in answers.items()):
        if question not in QUESTIONS or not 1 <= rating <= QUESTIONS[question][2]:
            raise DescantError(f"{file} gives {rating} for {question}, which is not on its scale. Save it again.")
    return sheet


def _summary(by_listener: dict[str, list[int]]) -> dict[str, Any]:
    means = [np.mean(ratings) for ratings in by_listener.values()]
    margin = float(stats.t.ppf(0.975, len(means) - 1) * stats.sem(means)) if len(means) > 1 else None
    counts = {"listeners": len(means), "ratings": sum(map(len, by_listener.values()))}
    return {"mean": float(np.mean(means)), "margin": margin} | counts
