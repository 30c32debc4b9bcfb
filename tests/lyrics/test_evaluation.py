import json
from collections import Counter

import numpy as np
import pytest
import soundfile

from descant.evaluation.lyrics import measures


def test_rank_biased_overlap_has_its_known_values():
    assert measures.rank_biased_overlap("abc", "abc") == pytest.approx(1)
    assert measures.rank_biased_overlap("abc", "xyz") == 0
    # Agreements of 0, 1 and 2/3, by equation 23 of Webber, Moffat and Zobel.
    expected = 2 / 3 * 0.9**3 + 0.1 / 0.9 * (0.9**2 + 2 / 3 * 0.9**3)
    assert measures.rank_biased_overlap("abc", "bad", 0.9) == pytest.approx(expected)


def test_words_rank_by_how_much_they_stand_out():
    own, others = Counter(the=10, fire=5, ash=1, moon=1), Counter(the=100, fire=2, moon=60)
    assert measures.word_ranking(own, others) == ["fire", "ash", "the", "moon"]


def test_nearest_clips_are_counted_beside_chance():
    latents = np.repeat(np.eye(3, dtype=np.float32), 4, axis=0)
    assert measures.nearest_shares(latents, np.array([0, 5]), np.arange(12) // 4, 6) == pytest.approx((0.5, 3 / 11))


def test_evaluate_reports_every_measure_and_draws_its_plots(cli, corpus, music, tmp_path):
    assert "two or more recordings of calm music" in cli("evaluate", "--clips", "clips").stderr
    for name in ("calm/ballad", "calm/folk", "intense/rock", "intense/pop"):
        samples, rate = soundfile.read(music[name.partition("/")[2]])
        (tmp_path / "clips" / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / "clips" / f"{name} $^$.wav", samples[: 10 * rate], rate)
    judge = "cross-encoder/nli-MiniLM2-L6-H768"
    done = cli(
        "evaluate", "--clips", "clips", "--data", corpus.root, "--judge", judge, "--plots", "p", "--out", "r.json"
    )
    assert f"Model-judged, by {judge}" in done.stdout, done.stderr
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["lines"] == {"distinct": 100, "not_in_training": 100, "meet_syllable_count": 100}
    assert report["judged"]["pairs"] == 4
    assert report["perplexity"]["model"] < report["perplexity"]["control: its words shuffled"] / 3
    assert set(report["nearest"]) == {"song", "album", "artist"}
    assert {path.name for path in (tmp_path / "p").iterdir()} == {"overlap.png", "timelines.png"}
