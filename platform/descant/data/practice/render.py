"""Rendering the practice corpus, song by song."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

from descant.audio.files import Samples, write_audio
from descant.audio.level import at_stem_level
from descant.data.manifest import Corpus, Entry, Labels
from descant.data.practice import band, voice
from descant.data.practice.arrange import arrange
from descant.data.practice.captions import describe_song
from descant.data.practice.compose import compose
from descant.data.practice.lyrics import common_characters, draw_line
from descant.data.practice.singers import DEFAULT_SINGER, Singer, singer_named
from descant.data.practice.styles import STYLES, Style
from descant.runtime.config import Config
from descant.runtime.errors import DescantError
from descant.runtime.locks import exclusive
from descant.runtime.parallel import parallel_map, usable_cores
from descant.runtime.progress import track
from descant.runtime.storage import staged, write_text
from descant.runtime.timing import FRAME_RATE, count_frames
from descant.score.adjust import transposed
from descant.score.model import LOWEST_NOTE, Score
from descant.score.plan import plan_phonemes
from descant.score.words import Word, gather_words

SAMPLE_RATE = 24000
MAX_MINUTES = 60_000
VERSION = 4
"""Raise this when the same seed stops giving the same songs."""

_RECIPE = "practice.json"
_RING_OUT_S = 1.5
_VALIDATION_EVERY = 25


class _Recipe(Config):
    version: int
    seed: int
    singer: str = DEFAULT_SINGER.name


@dataclass(frozen=True)
class _Draft:
    """A song before it is played."""

    entry: Entry
    score: Score
    words_per_line: list[int]
    style: Style
    drums: bool


def render_corpus(
    out: Path,
    minutes: float,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = True,
    singer: str = DEFAULT_SINGER.name,
) -> Corpus:
    """Render at least `minutes` of songs. Songs already in `out` are kept, so a rerun finishes or extends it."""
    if not 0 < minutes <= MAX_MINUTES:
        raise DescantError(f"--minutes must be above 0 and at most {MAX_MINUTES}, not {minutes:g}.")
    band.find_synthesizer()
    voice.prepare(singer_named(singer))
    _claim(out, recipe := _Recipe(version=VERSION, seed=seed, singer=singer))
    with exclusive(out):
        entries = tuple(_entries(out, recipe, minutes))
        missing = [index for index, entry in enumerate(entries) if not _folder(out, entry).exists()]
        rendered = parallel_map(partial(_render, out, recipe), missing, workers or usable_cores())
        for _ in track(rendered, "Rendering songs", len(missing), progress):
            pass
        corpus = Corpus(out, entries)
        corpus.save()
    return corpus


def perform(
    score: Score,
    lines: Sequence[Sequence[Word]],
    style: Style,
    drums: bool,
    rng: Random,
    duration_s: float,
    singer: Singer = DEFAULT_SINGER,
) -> tuple[Samples, Samples]:
    """The vocal and the accompaniment of a score that has chords throughout."""
    n_samples = round(duration_s * SAMPLE_RATE)
    vocal = voice.sing(lines, n_samples, SAMPLE_RATE, singer)
    accompaniment = band.play(arrange(rng, score, style, drums), n_samples, SAMPLE_RATE)
    return at_stem_level(vocal, SAMPLE_RATE), at_stem_level(accompaniment, SAMPLE_RATE)


def _claim(out: Path, recipe: _Recipe) -> None:
    path = out / _RECIPE
    if path.is_file():
        if (earlier := _Recipe.model_validate_json(path.read_bytes())) != recipe:
            raise DescantError(
                f"{out} holds a practice corpus with seed {earlier.seed} and singer {earlier.singer}, from renderer "
                f"version {earlier.version}. Choose another --out."
            )
    elif out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise DescantError(f"{out} exists and is not a practice corpus. Choose a new or empty folder for --out.")
    else:
        write_text(path, recipe.model_dump_json())


def _entries(out: Path, recipe: _Recipe, minutes: float) -> Iterator[Entry]:
    total_s = 0.0
    for index in itertools.count():
        entry = _draft(recipe, index).entry
        # Two songs give each split one.
        if total_s >= minutes * 60 and index >= 2 and not _folder(out, entry).exists():
            return
        total_s += entry.duration_s
        yield entry


def _draft(recipe: _Recipe, index: int) -> _Draft:
    seed, singer = recipe.seed, singer_named(recipe.singer)
    rng = Random(f"song {seed} {index}")
    style = list(STYLES.values())[index % len(STYLES)]
    bpm, drums = rng.uniform(*style.bpm), bool(style.drums) and rng.random() < 0.78
    # Speaking costs more than singing, so each line is sung twice, to different tunes.
    characters = common_characters() if singer.language == "zh" else ()
    lines = [draw_line(rng, rng.randint(5, 11), characters) for _ in range(3)]
    lines += rng.sample(lines, len(lines))
    score = compose(rng, lines, bpm)
    if min(note.midi for note in score.notes) + 12 * singer.octave >= LOWEST_NOTE:
        score = transposed(score, 12 * singer.octave)
    captions, tags = describe_song(rng, style, bpm, drums)
    name = f"practice-{seed}-{index:06d}"
    entry = Entry(
        id=name,
        split="validation" if index % _VALIDATION_EVERY == 1 else "train",
        duration_s=count_frames(score.duration_s + _RING_OUT_S) / FRAME_RATE,
        singer=singer.name,
        language=singer.language,
        captions=captions,
        tags=tags,
        vocal=f"songs/{name}/vocal.flac",
        accompaniment=f"songs/{name}/accompaniment.flac",
        labels=f"songs/{name}/labels.json",
    )
    return _Draft(entry, score, [len(line) for line in lines], style, drums)


def _folder(out: Path, entry: Entry) -> Path:
    return out / "songs" / entry.id


def _render(out: Path, recipe: _Recipe, index: int) -> None:
    draft = _draft(recipe, index)
    entry, score = draft.entry, draft.score
    words = iter(gather_words(score.notes))
    lines = [list(itertools.islice(words, count)) for count in draft.words_per_line]
    stems = perform(
        score,
        lines,
        draft.style,
        draft.drums,
        Random(f"take {recipe.seed} {index}"),
        entry.duration_s,
        singer_named(recipe.singer),
    )
    with staged(_folder(out, entry)) as folder:
        folder.mkdir()
        for name, samples in zip(("vocal.flac", "accompaniment.flac"), stems, strict=True):
            write_audio(folder / name, samples.clip(-1, 1), SAMPLE_RATE)
        labels = Labels(score=score, phonemes=tuple(plan_phonemes(score.notes)))
        (folder / "labels.json").write_text(labels.model_dump_json(), encoding="utf-8")
