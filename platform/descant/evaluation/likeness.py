"""The paper's measures that compare what pretrained models hear: FAD, KLD, CLAP score, retrieval and the singer."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import torch

from descant.audio.files import Samples
from descant.evaluation.ears import Ear, Vectors
from descant.evaluation.retrieval import retrieval
from descant.evaluation.tally import Tally

REFERENCE = "reference"


def frechet_distance(ours: Vectors, theirs: Vectors) -> float:
    """Between Gaussians fitted to two sets of rows. The trace of the covariances' root is a sum of singular values,
    which stays exact with fewer rows than columns."""
    a, b = ((rows - rows.mean(0)) / np.sqrt(max(1, len(rows) - 1)) for rows in (ours, theirs))
    spread = np.square(a).sum() + np.square(b).sum() - 2 * np.linalg.norm(a @ b.T, "nuc")
    return float(np.square(ours.mean(0) - theirs.mean(0)).sum() + max(0, spread))


def kl_divergence(reference: Vectors, made: Vectors) -> Vectors:
    """For each row, once its tags' chances are scaled to add up to 1."""
    p, q = ((rows + 1e-9) / (rows + 1e-9).sum(-1, keepdims=True) for rows in (reference, made))
    return (p * np.log(p / q)).sum(-1)


def cosines(ours: Vectors, theirs: Vectors) -> Vectors:
    """[ours, theirs]"""
    a, b = (rows / np.linalg.norm(rows, axis=-1, keepdims=True) for rows in (ours, theirs))
    return a @ b.T


class Likeness:
    """It keeps what its ears heard of each song, and never the audio."""

    def __init__(self, ears: Mapping[str, Ear], sample_rate: int) -> None:
        self.ears, self.sample_rate = ears, sample_rate
        self.heard: defaultdict[str, defaultdict[str, list[Vectors]]] = defaultdict(lambda: defaultdict(list))

    def add(self, vocals: Mapping[str, Samples], accompaniments: Mapping[str, Samples]) -> None:
        done: dict[tuple[Ear, int], Vectors] = {}
        for role, ear in self.ears.items():
            for source, audio in (vocals if role == "singer" else accompaniments).items():
                if (ear, id(audio)) not in done:
                    done[ear, id(audio)] = ear.hear(audio, self.sample_rate)
                self.heard[role][source].append(done[ear, id(audio)])

    def count(self, tally: Tally, prompts: Sequence[str]) -> None:
        for role, sources in self.heard.items():
            references = sources[REFERENCE]
            texts = self.ears[role].read(prompts) if role == "clap" else np.empty(0)
            for source, songs in sources.items():
                if role == "clap":
                    similarity = np.stack([cosines(texts, song).mean(-1) for song in songs], axis=-1)
                    for own in similarity.diagonal():
                        tally.add("clap", source, own)
                    for measure, figure in retrieval(torch.from_numpy(similarity)).items():
                        tally.set(measure, source, figure)
                elif role == "singer":  # against the song before, so that shared words and notes count for nothing
                    for at, song in enumerate(songs):
                        tally.add("singer_similarity", source, cosines(song, references[at - 1]).ravel())
                elif role == "fad" and source != REFERENCE:
                    tally.set("fad", source, frechet_distance(np.concatenate(songs), np.concatenate(references)))
                elif source != REFERENCE:
                    for song, reference in zip(songs, references, strict=True):
                        tally.add("kld", source, kl_divergence(reference, song))
