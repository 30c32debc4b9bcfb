"""The Python interface. The commands of the same names call these."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from descant.audio.files import read_recording
from descant.inference.listening import hear_file
from descant.inference.lyricist import Brief, Lyricist
from descant.inference.lyrics import Line, lines_for, words_for
from descant.inference.pipeline import NoSingingError, accompany_recording, sing_score
from descant.inference.song import TAKE_FILES, Song, check_take
from descant.models.components import LYRIC_COMPONENTS
from descant.models.model_set import ModelSet, open_bundles
from descant.runtime.devices import default_device
from descant.runtime.errors import DescantError
from descant.score.model import Score
from descant.score.reading import read_melody, read_score, with_words
from descant.tracking.refs import resolve

Models = str | Path | ModelSet
_LYRICISTS: WeakKeyDictionary[ModelSet, Lyricist] = WeakKeyDictionary()


def load_models(models: Models = "starter") -> ModelSet:
    """A model set, from "starter", a folder or the registry, to pass to any number of calls."""
    return models if isinstance(models, ModelSet) else ModelSet.load(resolve(models), default_device())


def load_lyricist(models: Models) -> Lyricist:
    """A folder need hold only the lyric components. They run on the CPU."""
    if isinstance(models, ModelSet):
        return _lyricist_of(models)
    return Lyricist.load(open_bundles(resolve(models), LYRIC_COMPONENTS))


def _lyricist_of(models: ModelSet) -> Lyricist:
    if models not in _LYRICISTS:
        whole = len(models.lyric_bundles) == len(LYRIC_COMPONENTS)
        _LYRICISTS[models] = Lyricist.load(
            models.lyric_bundles if whole else open_bundles(models.folder, LYRIC_COMPONENTS)
        )
    return _LYRICISTS[models]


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
    _check(out, seed, overwrite, lyrics_from, lyrics_from is not None)
    if not isinstance(score, Score):
        score = (read_score if lyrics_from is None else read_melody)(score, **reading)
    elif reading:
        raise DescantError(f"This score is already read. Give {', '.join(reading)} to read_score.")
    models, words = load_models(models), None
    if lyrics_from is not None:
        lyricist = load_lyricist(models)
        words = words_for(lyricist, hear_file(lyricist.listener, Path(lyrics_from)), score, seed)
        score = with_words(score, words)
    return _saved(replace(sing_score(models, score, prompt, seed, singer, progress), new_words=words), out, overwrite)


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
    _check(None, seed)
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
    vocal = Path(vocal)
    _check(out, seed, overwrite, vocal)
    samples, rate = read_recording(vocal)
    try:
        song = accompany_recording(load_models(models), samples, rate, prompt, seed, progress)
    except NoSingingError:
        raise NoSingingError(vocal) from None
    return _saved(song, out, overwrite)


def _check(
    out: str | Path | None,
    seed: int,
    overwrite: bool = False,
    recording: str | Path | None = None,
    new_words: bool = False,
) -> None:
    if seed < 0:
        raise DescantError(f"The seed must be 0 or more, not {seed}.")
    if out is not None:
        if recording and Path(recording).resolve() in [Path(out, name).resolve() for name in TAKE_FILES]:
            raise DescantError(f"Saving in {out} would replace the recording {recording}. Choose another --out.")
        check_take(Path(out), overwrite, new_words)


def _saved(song: Song, out: str | Path | None, overwrite: bool) -> Song:
    if out is not None:
        song.save(out, overwrite)
    return song
