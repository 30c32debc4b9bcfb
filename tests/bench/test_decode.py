"""That the benchmarks run and report. No speed is asserted."""

import json

import pytest

from descant.bench.lyrics import bench_lyrics


def test_bench_decode_reports_each_stage_and_the_bytes_of_a_frame(cli):
    done = cli("bench", "decode", "--preset", "paper-tiny", "--seconds", 2, "--streams", 2, "--no-peer", "--json")
    report = json.loads(done.stdout)
    assert report["v2a_frames_per_s"] == report["stages_frames_per_s"]["v2a"] > 0
    assert list(report["stages_frames_per_s"]) == ["svs", "vocal_vocoder", "hearing", "v2a", "accompaniment_vocoder"]
    assert report["song"]["first_audio_s"] <= report["song"]["whole_s"]
    # Two rows of keys and values, in two layers of 32 floats, over a prefix of 77 + 16 and up to 16 frames.
    assert report["megabytes_per_frame"]["cache"] == pytest.approx(4 * 2 * 32 * 4 * (93 + 14.8) / 1e6)


def test_bench_lyrics_times_both_writers():
    report = bench_lyrics("starter", None, 5)
    assert report["lines"] == 5
    assert report["speed_up"] == report["peer_seconds"] / report["seconds"]
