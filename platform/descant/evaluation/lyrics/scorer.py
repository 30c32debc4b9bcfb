"""Measuring the lyric models on calm and intense instrumentals."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from descant.audio.files import read_recording
from descant.data.layouts.tree import AUDIO
from descant.data.lyrics.labelling import surprisals
from descant.data.manifest import Corpus
from descant.evaluation.lyrics import measures
from descant.evaluation.lyrics.judge import JUDGE, Judge
from descant.inference.api import load_lyricist
from descant.inference.listening import Clips, hear_music
from descant.inference.lyricist import Brief, Lyricist
from descant.models.bundle import Bundle
from descant.runtime.errors import DescantError
from descant.runtime.progress import track
from descant.score.language.verse import count_syllables, line_key, split_line
from descant.tracking.refs import resolve

GROUPS = ("calm", "intense")
READER = "openai-community/gpt2"
_LINES = 100
_JUDGED_CLIPS = 3
"""Of each piece, evenly spaced."""
_SYLLABLE_COUNTS = (4, 6, 8, 10, 12)
_MOST_READ = 1000
_DEPTHS = (50, 100)


@dataclass(frozen=True)
class _Piece:
    name: str
    calm: bool
    clips: Clips
    levels: list[float]
    """The peak of each half second."""


def evaluate_lyrics(
    folder: Path,
    models: str = "starter",
    data: str | None = None,
    seed: int = 0,
    judge: str | None = None,
    reader: str = READER,
    progress: bool = True,
) -> dict[str, Any]:
    """`folder` holds calm/ and intense/. `data`, the training corpus, adds the measures that need it."""
    corpus, lyricist = Corpus.open(data) if data else None, load_lyricist(models)
    pieces, referee = _pieces(folder, lyricist), Judge(judge or JUDGE, progress)
    generator, calm = torch.Generator().manual_seed(seed), np.array([piece.calm for piece in pieces])

    def write(latents: torch.Tensor, label: str) -> list[list[list[str]]]:
        """For each piece, for each clip, its lines."""
        lists = track(latents, label, len(latents), progress)
        written = iter([lyricist.write([Brief(latent[None])], _LINES, generator, set())[0] for latent in lists])
        return [[next(written) for _ in piece.clips.starts_s] for piece in pieces]

    latents = torch.cat([piece.clips.latents for piece in pieces])
    made = write(latents, "Writing")
    shuffled = write(latents[torch.randperm(len(latents), generator=generator)], "Control")
    counts, control = ([measures.count_words(chain(*lists)) for lists in each] for each in (made, shuffled))
    matrix, everything = measures.overlaps(counts), sum(counts, Counter[str]())
    trained = Bundle.open(resolve(models) / "lyric-vae").header.training["losses"]
    return {
        "seed": seed,
        "judge": judge or JUDGE,
        "reader": reader,
        "overlap": {
            "model": measures.group_overlaps(matrix, calm),
            "shuffled": measures.group_overlaps(measures.overlaps(control), calm),
        },
        "overlap_matrix": matrix.tolist(),
        "judged": _judged(referee, made, calm),
        "lines": _line_figures(lyricist, list(chain(*made)), latents, corpus, generator),
        "perplexity": _perplexities([line for lists in made for each in lists for line in each], corpus, reader, seed),
        "latent": {key.removeprefix("validation/"): value for key, value in trained.items() if "_" in key},
        "nearest": _nearest(lyricist, corpus, progress) if corpus else {},
        "pieces": [
            {"name": piece.name, "group": GROUPS[not piece.calm], "levels": piece.levels}
            | {"words": measures.word_ranking(counts[at], everything - counts[at])[:20]}
            | {"clips": _timeline(at, piece, made[at], counts, calm)}
            for at, piece in enumerate(pieces)
        ],
    }


def _pieces(folder: Path, lyricist: Lyricist) -> list[_Piece]:
    pieces = []
    for group in GROUPS:
        files = [path for path in sorted((folder / group).glob("[!.]*")) if path.suffix.lower() in AUDIO]
        if len(files) < 2:
            raise DescantError(f"{folder / group} must hold two or more recordings of {group} music. Put them there.")
        for path in files:
            samples, rate = read_recording(path)
            levels = [
                round(float(abs(samples[at : at + rate // 2]).max()), 3) for at in range(0, len(samples), rate // 2)
            ]
            pieces.append(
                _Piece(path.stem, group == "calm", hear_music(lyricist.listener, samples, rate, path), levels)
            )
    return pieces


def _timeline(
    at: int, piece: _Piece, lists: list[list[str]], counts: list[Counter[str]], calm: NDArray[np.bool_]
) -> list[dict[str, Any]]:
    """Each clip's overlap with the other pieces of each group."""
    pooled = [
        sum((each for other, each in enumerate(counts) if other != at and calm[other] == wanted), Counter[str]())
        for wanted in (True, False)
    ]
    poles, everything = (
        (measures.word_ranking(*pooled), measures.word_ranking(*pooled[::-1])),
        sum(counts, Counter[str]()),
    )
    clips = []
    for start_s, lines in zip(piece.clips.starts_s, lists, strict=True):
        ranking = measures.word_ranking(own := measures.count_words(lines), everything - own)
        near = {group: measures.rank_biased_overlap(ranking, pole) for group, pole in zip(GROUPS, poles, strict=True)}
        clips.append({"start_s": start_s, **near, "lines": lines[:5]})
    return clips


def _judged(judge: Judge, made: list[list[list[str]]], calm: NDArray[np.bool_]) -> dict[str, float]:
    """Over every pair of a calm clip and an intense one, how often the judge gives each its own list."""
    places = [np.unique(((np.arange(_JUDGED_CLIPS) + 0.5) * len(lists) / _JUDGED_CLIPS).astype(int)) for lists in made]
    heard = judge.intensities([lists[at] for lists, chosen in zip(made, places, strict=True) for at in chosen])
    is_calm = np.repeat(calm, list(map(len, places)))
    right = heard[is_calm][:, None] < heard[~is_calm]
    return {"accuracy": float(right.mean()), "pairs": right.size}


def _line_figures(
    lyricist: Lyricist, lists: list[list[str]], latents: torch.Tensor, corpus: Corpus | None, generator: torch.Generator
) -> dict[str, float]:
    """Of 100 lines asked for, in the worst list."""
    keys = [[line_key(split_line(line)) for line in lines] for lines in lists]
    figures = {"distinct": min(len(set(each)) for each in keys)}
    if corpus:
        songs = map(corpus.song, corpus.having(["words"], "train"))
        known = {line_key(split_line(line.text)) for song in songs for line in song.lines()}
        figures["not_in_training"] = min(sum(key not in known for key in each) for each in keys)
    counted = lyricist.write([Brief(latents, count) for count in _SYLLABLE_COUNTS], _LINES, generator, set())
    figures["meet_syllable_count"] = min(
        sum(count_syllables(split_line(line)) == count for line in lines)
        for count, lines in zip(_SYLLABLE_COUNTS, counted, strict=True)
    )
    return dict(figures)


def _perplexities(made: list[str], corpus: Corpus | None, reader: str, seed: int) -> dict[str, float]:
    rng, sets = np.random.default_rng(seed), {"model": made}
    sets["control: its words shuffled"] = [" ".join(rng.permutation(line.split())) for line in made]
    if corpus:
        real = [line for entry in corpus.having(["words"], "validation") for line in corpus.song(entry).lines()]
        sets["real held-out lines"] = [line.text for line in real]
        sets["real held-out lines of the top grade"] = [line.text for line in real if line.grade > 0.85]
    figures = {}
    for name, lines in sets.items():
        if lines:
            costs, lengths = surprisals(rng.permutation(lines)[:_MOST_READ].tolist(), reader)
            figures[name] = float(np.exp(costs.sum() / sum(lengths)))
    return figures


def _nearest(lyricist: Lyricist, corpus: Corpus, progress: bool) -> dict[str, dict[str, float]]:
    """The paper's table 1, for the clips of the validation songs among all of the corpus's."""
    latents, owners = [], []
    entries = [entry for entry in corpus.entries if entry.music]
    for entry in track(entries, "Encoding", len(entries), progress):
        try:
            latents.append(hear_music(lyricist.listener, *corpus.song(entry).audio("music")).latents)
        except DescantError:  # silent, or very short
            continue
        owners += [entry] * len(latents[-1])
    if not len(queries := np.flatnonzero([entry.split == "validation" for entry in owners])):
        return {}
    kinds = {"song": [e.music for e in owners], "album": [f"{e.singer}/{e.album}" for e in owners]}
    figures: dict[str, dict[str, float]] = {}
    for kind, names in (kinds | {"artist": [entry.singer for entry in owners]}).items():
        labels = np.unique(np.array(names), return_inverse=True)[1]
        shares = [measures.nearest_shares(torch.cat(latents).numpy(), queries, labels, depth) for depth in _DEPTHS]
        figures[kind] = {f"top_{depth}": share for depth, (share, _) in zip(_DEPTHS, shares, strict=True)}
        figures[kind]["chance"] = shares[0][1]
    return figures
