import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from descant import DescantError
from descant.evaluation.gates import Figures
from descant.evaluation.report.folder import write_report
from descant.evaluation.report.listening import ratings_table, score_ratings
from descant.evaluation.scorer import evaluate
from descant.evaluation.table import to_table
from descant.tracking.store import experiment_id, store

NAME = "my <b> #1"
SCORE = """X:1
L:1/4
Q:1/4=120
K:C
"C"C E G z|"F"A F C z|"G"D G B z|"C"c G E z|
w: Hold my hand, walk with me. Here we are, home at last.
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, repository):
    """The job's report on one score, beside another system that only hisses."""
    root = tmp_path_factory.mktemp("report")
    (root / "scores").mkdir()
    (root / "scores" / f"{NAME}.abc").write_text(SCORE)
    (root / "other" / NAME).mkdir(parents=True)
    hiss = np.random.default_rng(0).normal(0, 0.1, (44100 * 9, 2))
    soundfile.write(root / "other" / NAME / "accompaniment.wav", hiss, 44100)
    command = [sys.executable, repository / "jobs/evaluate.py", "--scores", "scores", "--outputs", "other"]
    command += ["--recogniser", "openai/whisper-tiny", "--ear", "fad=openai/whisper-tiny", "--report", "report"]
    command += [*(f"--ear={role}=" for role in ("kld", "clap", "singer")), "--json"]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == json.loads((root / "report/report.json").read_text())
    return root / "report"


def test_every_measure_stands_beside_its_control_and_ceiling_and_is_tracked(folder):
    report = json.loads((folder / "report.json").read_text())
    for measure, better in {"notes_in_tune": 1, "word_error": -1, "ffe": -1, "melody_fit": 1}.items():
        figures = report["measures"][measure]
        control = next(value for source, value in figures.items() if source.startswith("control"))
        assert better * figures["model"] > better * control
        assert better * figures["ceiling"] > better * control
    for measure in ("melody_fit", "on_the_beat"):
        assert report["measures"][measure]["other system"] == pytest.approx(1, abs=0.25)
    assert report["measures"]["fad"]["model"] < report["measures"]["fad"]["other system"]
    assert "whisper-tiny, and not comparable with the paper's" in to_table(report)
    with store() as client:
        [run] = client.search_runs([experiment_id(client)], f"params.held_out = '{report['held_out']}'")
        assert run.data.metrics["ffe/model"] == Figures.of(report).measures["ffe"]
        assert "report/index.html" in [file.path for file in client.list_artifacts(run.info.run_id, "report")]


def test_the_page_shows_its_pictures_plays_its_audio_and_keeps_names_as_text(folder, browse):
    page = browse((folder / "index.html").as_uri(), folder.as_uri())
    assert NAME in page.inner_text("h2")
    assert page.evaluate(
        "async () => { const i = document.images[0]; i.loading = 'eager'; await i.decode(); return 1 }"
    )
    load = "a => new Promise(done => { a.onloadedmetadata = a.onerror = () => done(a.duration); a.preload = 'auto' })"
    assert page.locator("audio").last.evaluate(load) == pytest.approx(9.5, abs=0.1)


def test_ratings_from_the_blind_page_are_scored_by_source(folder, browse, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "report")
    key = json.loads((copy / "listening-key.json").read_text())
    with pytest.raises(DescantError, match="has no ratings"):
        score_ratings(copy)
    for listener in range(2):
        page = browse((copy / "listening/index.html").as_uri(), (copy / "listening").as_uri())
        assert not any(source in page.content() for source in key.values())
        for item, source in key.items():
            page.fill(f"[name='{item} OVL']", str({"model": 60, "reference": 80}.get(source, 10) + 2 * listener))
        page.reload()
        with page.expect_download() as saved:
            page.get_by_role("button").click()
        saved.value.save_as(copy / "ratings" / saved.value.suggested_filename)
    scores = score_ratings(copy)
    assert scores["OVL"]["model"] == {"mean": 61, "margin": pytest.approx(12.706, 1e-4), "listeners": 2, "ratings": 2}
    assert (scores["OVL"]["reference"]["mean"], scores["MOS"]) == (81, {})
    assert "other system   11.00" in ratings_table(scores)
    with pytest.raises(DescantError, match="holds ratings"):
        write_report(copy, True, evaluate)
    (copy / "ratings/z.json").write_text(json.dumps({"listener": "z", "ratings": {item: {"MOS": 6}}}))
    with pytest.raises(DescantError, match=r"z\.json gives 6 for MOS"):
        score_ratings(copy)


def test_bad_folders_are_refused_before_any_work(folder, starter, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(DescantError, match="is not a report"):
        write_report(tmp_path, True, evaluate)
    with pytest.raises(DescantError, match="add --overwrite"):
        write_report(folder, False, evaluate)
    with pytest.raises(DescantError, match=r"harbour/accompaniment\.wav is missing"):
        evaluate(starter, outputs=tmp_path)
    with pytest.raises(DescantError, match=r"notes\.txt"):
        evaluate(starter, scores=tmp_path)
