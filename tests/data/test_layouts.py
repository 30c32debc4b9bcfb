"""Each corpus as it is distributed, with invented rows. Listing reads no audio, so those files are empty."""

import json

import pyarrow
import pyarrow.parquet
import pytest
from openpyxl import Workbook

import descant
from descant.data.layouts.registry import LAYOUTS, layout_named
from descant.data.layouts.tree import Tree
from descant.score.language.phonemes import PHONEMES


@pytest.fixture
def listed(tmp_path):
    def listed(layout, *empty, **files):
        for name, content in (dict.fromkeys(empty, b"") | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(LAYOUTS[layout_named(layout)](Tree.scan(tmp_path)))

    return listed


def sounds(recording):
    return [(each.phoneme, round(each.start_s, 2), round(each.end_s, 2)) for each in recording.phonemes]


def test_three_phoneme_sets_become_one(listed, tmp_path):
    lengths = "0.1 0.3 0.1 0.2 0.3 0.1 0.2 0.2"
    row = (
        f"2999000001|我归是|w o g ui ui sh i SP|C4 C4 C#4/Db4 C#4/Db4 E4 E4 E4 rest|{lengths}|{lengths}|0 0 0 0 1 0 0 0"
    )
    item = {"item_name": "Alto-9#小 河#0003", "phs": ["uo", "g", "uei", "uei", "sh", "i", "<SP>"]}
    item |= {"ph_dur": [0.4, 0.1, 0.2, 0.3, 0.1, 0.2, 0.2], "notes": [60, 61, 61, 64, 64, 64, 0]}
    item |= {"is_slur": [0, 0, 0, 1, 0, 0, 0]}
    table = (
        "note_dur,name,ph_seq,ph_dur,note_seq\n.5 .2 .6 .2,a_01,w o g ui sh ir SP,.1 .3 .1 .5 .1 .2 .2,C4 C#4 E4 rest"
    )
    files = {"segments/transcriptions.txt": row, "segments/test.txt": row, "meta.json": json.dumps([item])}
    (opencpop,) = listed("Opencpop", "segments/wavs/2999000001.wav", **files)
    (m4singer,) = listed("m4singer", "Alto-9##U5c0f #U6cb3/0003.wav")
    (tmp_path / "segments/transcriptions.txt").unlink()
    (diffsinger,) = listed("diffsinger", "anna/raw/wavs/a_01.wav", **{"anna/raw/transcriptions.csv": table})
    for each in (opencpop, m4singer, diffsinger):
        assert sounds(each) == [("uo", 0, 0.4), ("g", 0.4, 0.5), ("uei", 0.5, 1), ("sh", 1, 1.1), ("ir", 1.1, 1.3)]
        assert list(dict.fromkeys(midi for *_, midi in each.pitches)) == [60, 61, 64]
        assert not each.fault
    assert (opencpop.song, opencpop.split, m4singer.song, m4singer.singer) == ("2999", "validation", "小 河", "Alto-9")
    assert (diffsinger.song, diffsinger.singer) == ("a", "anna")


def test_opencpops_own_rows_have_one_final_for_each_character(listed, public_data):
    text = (public_data / "formats/opencpop/transcriptions.txt").read_text(encoding="utf-8")
    for recording, row in zip(listed("opencpop", **{"transcriptions.txt": text}), text.splitlines(), strict=True):
        assert recording.fault == "its audio is missing"
        assert {each.phoneme for each in recording.phonemes} <= set(PHONEMES["zh"])
        assert sum(each.phoneme[0] in "aeiouv" for each in recording.phonemes) == len(row.split("|")[1])


def test_a_bad_row_spoils_only_itself(listed):
    rows = "1000a|啊|a|C4|1|1|0\n1000b|啊|a|C4|1|long|0\n1000c|啊"
    found = listed("opencpop", *(f"wavs/1000{n}.wav" for n in "abc"), **{"transcriptions.txt": rows})
    assert [each.fault[:24] for each in found] == ["", *["its labels can't be read"] * 2]


def test_the_untimed_voice_corpora(listed):
    names = ["ManRaw/7_小河/7_小河_12.wav", "ManRaw/7_小河/7_小河_12.txt", "WomanRaw/7_小河/7_小河_1.wav"]
    found = listed("opensinger", *names)
    assert [(r.singer, r.song, r.lyrics) for r in found] == [("Man-7", "小河", names[1]), ("Woman-7", "小河", None)]
    (popcs,) = listed("popcs", *(f"popcs/popcs-小河/0004{end}" for end in ("_wf0.wav", ".txt", ".TextGrid")))
    assert (popcs.singer, popcs.song, popcs.lyrics) == ("popcs", "小河", "popcs/popcs-小河/0004.TextGrid")
    content = {"test/content.txt": "SSB99990001.wav\t小 xiao3 孩儿 hair2 二 er4\n"}
    (spoken,) = listed("AISHELL-3", "test/wav/SSB9999/SSB99990001.wav", **content)
    assert (spoken.singer, spoken.split, spoken.text, spoken.fault) == ("SSB9999", "validation", "xiao3 hai2 er4", "")


def test_the_music_corpora(listed, tmp_path):
    table = "ytid,start_s,end_s,aspect_list,caption,is_audioset_eval\n"
    table += (
        """-bcDEF12345,30,40,"['folk', ""rock 'n' roll""]","A slow, sad tune.",True\nzzzzzzzzzzz,0,10,[],x,False\n"""
    )
    clip, lost = listed("musiccaps", "audio/[-bcDEF12345]-[30-40].wav", **{"musiccaps-public.csv": table})
    assert (clip.tags, clip.captions) == (("folk", "rock 'n' roll"), ("A slow, sad tune.",))
    assert (clip.span_s, clip.split, lost.fault) == ((30, 40), "validation", "its audio is missing")
    row = {"track_id": "TR1", "path": "1/2/123.mp3", "caption_writing": "a", "caption_summary": "b"}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), tmp_path / "valid-00000.parquet")
    (track,) = listed("lp-musiccaps", "mp3/1/2/123.mp3")
    assert (track.mix, track.captions, track.split) == ("mp3/1/2/123.mp3", ("a", "b"), "validation")
    (song,) = listed("musdb18", *(f"test/A & B - C/{n}.flac" for n in ("mixture", "vocals", "drums", "bass", "other")))
    assert (song.singer, len(song.accompaniment), song.split) == ("A & B", 3, "validation")


def test_the_wrong_folder_is_named(listed):
    with pytest.raises(descant.DescantError, match=r"has no meta\.json"):
        listed("m4singer", "song.wav")


def test_a_songs_files_find_each_other(listed):
    names = [
        "a #1.MP3",
        "a #1.lrc",
        "a #1.txt",
        "._a #1.MP3",
        "Her Voice.wav",
        "Her Voice.mp3",
        "b (Vocals).wav",
        "b.txt",
    ]
    names += ["b - Instrumental.flac", "c/vocals.wav", "c/drums.wav", "c/other.wav", "c/mixture.wav", "c/lyrics.txt"]
    names += ["d_no_vocals.wav", "d_vocals.wav"]
    found = {r.id: (r.mix, r.vocal, r.accompaniment, r.lyrics) for r in listed("songs", *names)}
    assert found == {
        "a #1": ("a #1.MP3", None, (), "a #1.lrc"),
        "Her Voice": ("Her Voice.wav", None, (), None),
        "b": (None, "b (Vocals).wav", ("b - Instrumental.flac",), "b.txt"),
        "c": (None, "c/vocals.wav", ("c/drums.wav", "c/other.wav"), "c/lyrics.txt"),
        "d": (None, "d_vocals.wav", ("d_no_vocals.wav",), None),
    }


@pytest.mark.parametrize(
    "sheet",
    [
        'file,singer,tags\n月 #1.mp3,小李,"folk, slow"\n007.wav,Zoë,rock\n'.encode(),
        "My songs;;;\r\n;;;\r\nFile ;Genre;Artist;Mood\r\n月 #1;folk;小李;slow\r\n;;;\r\n7;rock;Zoë\r\n".encode(
            "utf-8-sig"
        ),
        "file\tsinger\ttags\r\n.\\月 #1.MP3\t小李\tfolk;slow\r\n007\tZoë\trock\r\n".encode("utf-16"),
        "文件名,歌手,标签\r\n月 #1.mp3,小李,folk、slow\r\n007.wav,Zoë,rock\r\n".encode("gb18030"),
        None,
    ],
)
def test_a_tag_sheet_reads_alike_however_it_was_saved(listed, tmp_path, sheet):
    if sheet is None:
        book = Workbook()
        for row in (["file", "singer", "tags"], ["月 #1", "小李", "folk, slow"], [7, "Zoë", "rock"]):
            book.active.append(row)
        book.save(tmp_path / "tags.xlsx")
    found = listed("songs", "月 #1.mp3", "007.wav", **({"tags.csv": sheet} if sheet else {}))
    assert [(r.singer, r.tags) for r in found] == [("Zoë", ("rock",)), ("小李", ("folk", "slow"))]
