"""A rehearsal corpus: random songs as a model set performs them. Fine-tuning mixes it in against forgetting."""

from collections.abc import Iterator
from itertools import count
from random import Random

import numpy as np
import torch

from descant.audio.files import write_audio
from descant.data.extractors import store_codes
from descant.data.manifest import MANIFEST, Corpus, Entry, Labels
from descant.data.practice.captions import describe_song
from descant.data.practice.compose import compose
from descant.data.practice.lyrics import common_characters, draw_line
from descant.data.practice.styles import STYLES
from descant.inference.accompaniment import accompany_codes, chart_frames, hear, read_prompt
from descant.inference.loaded import LoadedSet
from descant.inference.pipeline import vocode
from descant.inference.plan import RING_OUT_S
from descant.inference.vocal import sing_codes
from descant.models.model_set import ModelSet, open_bundles
from descant.models.tritower import split_words
from descant.runtime.progress import track
from descant.runtime.storage import Location, staged
from descant.runtime.timing import FRAME_RATE, count_frames
from descant.score.adjust import transposed
from descant.score.model import Score
from descant.score.plan import plan_phonemes


def rehearse(source: Location, out: Location, minutes: float, with_band: bool, progress: bool) -> Corpus:
    """About `minutes` for all of the set's singers together, and at least two songs each. It is made only once."""
    if (out / MANIFEST).is_file():
        return Corpus.open(out)
    models, entries = LoadedSet(source), []
    codecs = {
        name: b.header.fingerprint for name, b in open_bundles(source, ["vocal-codec", "accompaniment-codec"]).items()
    }
    songs = list(_songs(models, minutes))
    for index, (entry, score) in track(enumerate(songs), "Rehearsing", len(songs), progress):
        n_frames, singer = count_frames(entry.duration_s), models.svs.config.singers.index(entry.singer)
        codes = {
            "vocal": torch.cat(list(sing_codes(models.singing, models.vocal_codec, score, singer, index, n_frames)), -1)
        }
        audio = {"vocal": np.concatenate([*vocode(models.vocal_vocoder, [codes["vocal"]], models.dtype)])}
        if with_band and (
            known := [text for text in entry.captions if all(map(models.tritower.knows, split_words(text)))]
        ):
            heard = hear(models.config("v2a"), models.vocal_codec, audio["vocal"], models.vocal_vocoder.sample_rate)
            chart = chart_frames(score.beats, score.chords, n_frames)
            chunks = accompany_codes(models.playing, [heard], chart, read_prompt(models.tritower, known[0]), index)
            codes["accompaniment"] = torch.cat(list(chunks), dim=-1)
            audio["accompaniment"] = np.concatenate(
                [*vocode(models.accompaniment_vocoder, [codes["accompaniment"]], models.dtype)]
            )
        with staged(out / entry.id) as folder:
            folder.mkdir()
            for stem, samples in audio.items():
                write_audio(
                    folder / f"{stem}.flac", samples.clip(-1, 1), getattr(models, f"{stem}_vocoder").sample_rate
                )
                store_codes(folder / f"{stem}.flac", codecs[f"{stem}-codec"], codes[stem])
            labels = Labels(score=score, phonemes=tuple(plan_phonemes(score.notes)))
            (folder / "labels.json").write_text(labels.model_dump_json(), encoding="utf-8")
        entries.append(entry.model_copy(update={stem: f"{entry.id}/{stem}.flac" for stem in audio}))
    (corpus := Corpus(out, tuple(entries))).save()
    return corpus


def _songs(models: ModelSet, minutes: float) -> Iterator[tuple[Entry, Score]]:
    config, total_s = models.svs.config, 0.0
    for index in count():
        turn, singer = divmod(index, len(config.singers))
        if total_s >= 60 * minutes and turn >= 2:
            return
        rng, style = Random(f"rehearsal {index}"), list(STYLES.values())[turn % len(STYLES)]
        languages = config.languages_of(singer)
        language, bpm = languages[turn % len(languages)], rng.uniform(*style.bpm)
        characters = common_characters() if language == "zh" else {}
        score = compose(rng, [draw_line(rng, rng.randint(5, 11), characters) for _ in range(5)], bpm)
        pitches = [note.midi for note in score.notes]
        score = transposed(
            score, round((sum(config.ranges[singer]) - min(pitches) - max(pitches)) / 2) + rng.randint(-3, 3)
        )
        captions, tags = describe_song(rng, style, bpm, bool(style.drums) and rng.random() < 0.78)
        duration_s = count_frames(score.duration_s + RING_OUT_S) / FRAME_RATE
        total_s += duration_s
        known = {"singer": config.singers[singer], "language": language, "labels": f"{index}/labels.json"}
        yield Entry(id=str(index), split="train", duration_s=duration_s, captions=captions, tags=tags, **known), score
