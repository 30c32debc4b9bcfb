"""The Python interface. The commands of the same names call these."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from descant.audio.files import read_recording
from descant.inference.decoding.precision import Precision
from descant.inference.listening import hear_file
from descant.inference.loaded import LoadedSet
from descant.inference.lyricist import Brief, Lyricist
from descant.inference.lyrics import Line, lines_for, words_for
from descant.inference.pipeline import perform
from descant.inference.plan import plan_recording, plan_score
from descant.inference.song import Song, SongStream, check_take
from descant.models.components import LYRIC_COMPONENTS
from descant.models.model_set import open_bundles
from descant.runtime.errors import DescantError
from descant.score.model import Score
from descant.score.reading import read_melody, read_score, with_words
from descant.tracking.refs import resolve

Models = str | Path | LoadedSet


def load_models(models: Models = "starter", precision: Precision = "auto") -> LoadedSet:
    """A model set, from "starter", a folder or the registry, to pass to any number of calls."""
    if isinstance(models, LoadedSet) and precision != "auto":
        raise DescantError("This model set is already loaded. Give its name or folder to load it in another precision.")
    return models if isinstance(models, LoadedSet) else LoadedSet(resolve(models), precision)


def load_lyricist(models: Models) -> Lyricist:
    """A folder need hold only the lyric components. They run on the CPU."""
    if isinstance(models, LoadedSet):
        return models.lyricist
    return Lyricist.load(open_bundles(resolve(models), LYRIC_COMPONENTS))


def stream(
    score: str | Path | Score,
    prompt: str,
    *,
    seed: int = 0,
    singer: str | None = None,
    lyrics_from: str | Path | None = None,
    models: Models = "starter",
    **reading: Any,
) -> SongStream:
    """The song that `sing` gives, in chunks that are made as they are read."""
    _check_seed(seed)
    if not isinstance(score, Score):
        score = (read_score if lyrics_from is None else read_melody)(score, **reading)
    elif reading:
        raise DescantError(f"This score is already read. Give {', '.join(reading)} to read_score.")
    models, words = load_models(models), None
    if lyrics_from is not None:
        words = words_for(models.lyricist, hear_file(models.lyricist.listener, Path(lyrics_from)), score, seed)
        score = with_words(score, words)
    return replace(perform(models, plan_score(models, score, prompt, seed, singer)), new_words=words)


def sing(
    score: str | Path | Score,
    prompt: str,
    *,
    out: str | Path | None = None,
    seed: int = 0,
    singer: str | None = None,
    lyrics_from: str | Path | None = None,
    models: Models = "starter",
    overwrite: bool = False,
    progress: bool = True,
    **reading: Any,
) -> Song:
    """Sing a score over the accompaniment that `prompt` describes, and save the song if `out` is given.

    With `lyrics_from`, new words are written in the mood of that recording.
    `reading` holds options for `read_score`, such as `verse` and `transpose`.
    """
    if out is not None:
        check_take(Path(out), overwrite, lyrics_from is not None, lyrics_from)
    made = stream(score, prompt, seed=seed, singer=singer, lyrics_from=lyrics_from, models=models, **reading)
    return _saved(made.collect(progress), out, overwrite)


def lyrics(
    clip: str | Path,
    n: int = 10,
    *,
    syllables: int | None = None,
    rhyme: str | None = None,
    word: str | None = None,
    like: str | None = None,
    whole: bool = False,
    seed: int = 0,
    models: Models = "starter",
) -> list[Line]:
    """`n` lines for each ten seconds of a recording, or for the `whole` of it, the best first."""
    _check_seed(seed)
    lyricist = load_lyricist(models)
    clips = hear_file(lyricist.listener, Path(clip))
    return lines_for(lyricist, clips, Brief(clips.latents, syllables, (), rhyme, word, like), n, whole, seed)


def accompany(
    vocal: str | Path,
    prompt: str,
    *,
    out: str | Path | None = None,
    seed: int = 0,
    models: Models = "starter",
    overwrite: bool = False,
    progress: bool = True,
) -> Song:
    """Play the accompaniment that `prompt` describes under a recorded vocal, and save the song if `out` is given."""
    _check_seed(seed)
    if out is not None:
        check_take(Path(out), overwrite, recording=vocal)
    samples, rate = read_recording(Path(vocal))
    models = load_models(models)
    plan = plan_recording(models, samples, rate, prompt, seed, vocal)
    return _saved(perform(models, plan).collect(progress), out, overwrite)


def _check_seed(seed: int) -> None:
    if seed < 0:
        raise DescantError(f"The seed must be 0 or more, not {seed}.")


def _saved(song: Song, out: str | Path | None, overwrite: bool) -> Song:
    if out is not None:
        song.save(out, overwrite)
    return song
