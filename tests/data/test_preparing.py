"""The steps of preparation, one at a time."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from descant.audio.contour import track_contour
from descant.data.preparing.alignment import TimedLine, TimedWord, from_labels
from descant.data.preparing.chart import hear_chart
from descant.data.preparing.cutting import cut_clips
from descant.data.preparing.lyrics import Line, Lyrics, parse_lyrics, read_lyrics
from descant.data.preparing.notes import set_to_notes, transcribe
from descant.data.preparing.screening import is_solo, screen
from descant.data.preparing.sounds import sound_out
from descant.data.preparing.viterbi import State, best_path
from descant.data.recording import Recording, SetAside
from descant.score.frames import chord_frames, tune_frames
from descant.score.plan import Segment

LRC = """[ti:River]
[offset:+500]
[00:00.00]River - Someone
[00:01.00]作词 : 某人
[00:02]Lyrics by Someone
[00:08.5][01:02.100]Carry the lantern home
[00:08.50]把灯带回家
[00:12.50]<00:12.50>Words <00:13.00>fail by night
[00:20.50]
"""


def test_lrc_loses_its_credits_translations_and_word_stamps():
    home, water = "Carry the lantern home", "Words fail by night"
    assert parse_lyrics(LRC).lines == (Line(home, 8, 12), Line(water, 12, 20), Line(home, 61.6, math.inf))
    assert parse_lyrics("[Verse 1]\n la  la \n\nChorus:\nMusic: Someone\n...\n").lines == (Line("la la"),)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk", "cp1252"])
def test_lyrics_read_alike_in_the_usual_encodings(tmp_path, encoding):
    lines = {"gbk": ["月亮走我也走", "小河"], "cp1252": ["I don’t know – café", "it’s late"]}
    for text in [lines[encoding]] if encoding in lines else lines.values():
        (tmp_path / "a.txt").write_bytes("\r\n".join(text).encode(encoding))
        assert [line.text for line in read_lyrics(tmp_path / "a.txt", None).lines] == text


def test_a_textgrid_gives_its_phonemes_or_else_its_words(tmp_path):
    def read(*phones):
        tiers = {"words": ["", "sofa"], "phones": ["sil", *phones]}
        text = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n5\n<exists>\n2\n'
        for name, labels in tiers.items():
            ends = [*range(1, len(labels)), 5]
            text += f'"IntervalTier"\n"{name}"\n0\n5\n{len(labels)}\n'
            text += "".join(f'{i}\n{ends[i]}\n"{label}"\n' for i, label in enumerate(labels))
        (tmp_path / "a.TextGrid").write_text(text, encoding="utf-8")
        return read_lyrics(tmp_path / "a.TextGrid", None)

    assert [each.phoneme for each in read("S", "OW1", "F", "AH0").phonemes] == ["S", "OW1", "F", "AX0"]
    assert read("s", "ow", "f", "ə").phonemes == read("S", "OW1", "F", "AH0").phonemes
    assert read("s", "ø", "ɸ", "a") == Lyrics((Line("sofa", 1, 5),))


def test_public_textgrids_read(public_data):
    for path in (public_data / "formats/textgrid").glob("*.TextGrid"):
        if path.name != "all_tiers_have_the_same_name.TextGrid":
            lyrics = read_lyrics(path, None)
            assert lyrics.lines or lyrics.phonemes


@pytest.mark.parametrize(
    ("line", "language", "expected"),
    [
        ("银行，go!", "zh", ["in", "h ang", "G OW1"]),
        ("xiao3 he2", "zh", ["x iao", "h e"]),
        ("que sola", "es", ["K EH1", "S OW1 L AA1"]),
    ],
)
def test_words_are_sounded_out_by_language(line, language, expected):
    assert [" ".join(word.phonemes) for word in sound_out(line, language)] == expected


@pytest.mark.parametrize(
    ("known", "text", "reason"),
    [
        ({"id": "River (Live)"}, "", "live"),
        ({"id": "小河 现场版"}, "", "live"),
        ({"tags": ("Live",)}, "", "live"),
        ({"id": "River feat. Someone"}, "", "more than one"),
        ({"singer": "甲/乙"}, "", "more than one"),
        ({}, "M: la\nF: la", "more than one"),
        ({"id": "Live and Let Live", "singer": "AC/DC", "tags": ("lively",)}, "F: la", None),
    ],
)
def test_live_takes_and_duets_are_screened_out(known, text, reason):
    try:
        screen(Recording(**{"id": "a", "song": "a"} | known), parse_lyrics(text))
    except SetAside as error:
        assert reason and reason in str(error)
    else:
        assert reason is None


@given(st.integers(0, 10**6), st.lists(st.booleans(), min_size=1, max_size=4), st.integers(4, 6))
def test_the_best_path_beats_every_other(seed, optional, n_frames):
    optional = [flag and not (index and optional[index - 1]) for index, flag in enumerate(optional)]
    scores = np.random.default_rng(seed).normal(size=(n_frames, len(optional))).astype(np.float32)
    needed = {index for index, flag in enumerate(optional) if not flag}
    paths = [p for p in itertools.combinations_with_replacement(range(len(optional)), n_frames) if needed <= set(p)]
    best = max(paths, key=lambda path: scores[range(n_frames), path].sum())
    assert tuple(best_path(scores, [State(index, flag) for index, flag in enumerate(optional)])) == best


@given(st.lists(st.tuples(st.floats(0.3, 3), st.floats(1, 4)), min_size=1, max_size=12))
def test_clips_cover_a_recording_and_never_cut_a_line(shape):
    edges_s = np.cumsum(shape).reshape(-1, 2)
    lines = [TimedLine((TimedWord("la", (Segment("AA1", *span),)),)) for span in edges_s]
    clips = cut_clips(np.zeros(n_frames := round(50 * edges_s[-1, 1]) + 10, dtype=np.float32), lines)
    assert [start for start, _ in clips] + [n_frames] == [0] + [end for _, end in clips]
    assert max(end - start for start, end in clips) <= 500
    assert not any(a + 0.02 < end / 50 < b - 0.02 for _, end in clips for a, b in edges_s)


def test_notes_beats_and_chords_are_heard_as_they_were_written(corpus):
    tune, chords = [], []
    for song in map(corpus.song, corpus.entries):
        labels, (vocal, rate), (band, _) = song.labels(), song.audio("vocal"), song.audio("accompaniment")
        contour = track_contour(vocal, rate)
        notes = set_to_notes(from_labels(labels.phonemes), transcribe(contour), contour)
        written, heard = (tune_frames(each, len(contour.midi)) for each in (labels.score.notes, notes))
        tune.append((written == heard)[written > 0].mean())
        pair = [
            chord_frames(each, len(written))["chord"][:, 12:24]
            for each in (labels.score.chords, hear_chart(band, rate)[1])
        ]
        chords.append((pair[0] == pair[1]).all(1).mean())
        assert is_solo(contour)
        assert not is_solo(track_contour(0.7 * (vocal + band), rate))
    assert np.mean(tune) > 0.9
    assert np.mean(chords) > 0.5
