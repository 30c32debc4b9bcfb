"""Training SVS."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from descant.data import extractors
from descant.data.manifest import Song
from descant.data.shards import Crop, Extractor
from descant.models.svs import SingerTables, Svs
from descant.models.token_model import Inputs
from descant.score.frames import Frames
from descant.score.language.phonemes import PHONEMES, phonemes_of
from descant.training.settings import Augmentation, Settings
from descant.training.tasks.base import Batch, grown
from descant.training.tasks.tokens import TokenTask

_SONGS_FOR_RANGE = 200


class SvsTask(TokenTask):
    model: Svs

    @staticmethod
    def sources(component: str) -> tuple[str, ...]:
        return "vocal", "labels", "sung"

    @staticmethod
    def complete(settings: Settings[Any], songs: Sequence[Song]) -> SingerTables:
        config = TokenTask.complete(settings, songs)
        singers = grown(config.singers, [song.entry.singer for song in songs])
        languages = grown(config.languages, _languages(songs))
        tongues = tuple(
            grown(
                config.languages_of(index) if singer in config.singers else (),
                _languages([song for song in songs if song.entry.singer == singer]),
            )
            for index, singer in enumerate(singers)
        )
        tables = {
            "phonemes": grown(config.phonemes, phonemes_of("+".join(languages))),
            "singers": singers,
            "ranges": tuple(map(partial(_vocal_range, songs, config), singers)),
            "languages": languages,
            "tongues": tongues,
        }
        return config.model_copy(update=tables)

    @torch.no_grad()
    def extend(self, known: SingerTables) -> None:
        """A new singer starts from the first one's voice, and not from noise."""
        table = self.model.singer_table.weight
        table[len(known.singers) :] = table[0] + 0.3 * table[len(known.singers) :]

    def extractors(self) -> Sequence[Extractor]:
        return [self.context.codes("vocal"), extractors.plan(self.model.config.phonemes)]

    def frame_weights(self, batch: Batch) -> Tensor:
        """Most frames are held vowels or rests, but words are told apart where one sound turns into the next."""
        turning = (batch["clocks_s"][..., :2].amin(-1) < 0.09) & (batch["phonemes"][..., 0] > 0)
        return 0.5 + 1.25 * turning

    def conditions(self, crop: Crop, rng: np.random.Generator, augment: Augmentation) -> Frames:
        return crop.frames | {"singer": np.array(self.model.config.singers.index(crop.song.entry.singer))}

    def row_inputs(self, batch: Batch) -> Inputs:
        return {"singer": batch["singer"]}


def _languages(songs: Sequence[Song]) -> list[str]:
    return [code if code in PHONEMES else "en" for song in songs for code in song.entry.language.split("+")]


def _vocal_range(songs: Sequence[Song], known: SingerTables, singer: str) -> tuple[int, int]:
    """What the singer sings in the songs, together with what the model has from them already."""
    theirs = [song for song in songs if song.entry.singer == singer][:_SONGS_FOR_RANGE]
    pitches = [note.midi for song in theirs for note in song.labels().score.notes]
    ends = np.percentile(pitches, [2, 98]).round().tolist() if pitches else []
    ends.extend(dict(zip(known.singers, known.ranges, strict=False)).get(singer, ()))
    return int(min(ends)), int(max(ends))
