import json
import os
import subprocess
import sys
import zipfile

import pytest
from notation import musicxml


def test_score_prints_the_notes_as_json(cli, write_score):
    notes = json.loads(cli("score", write_score("t=60 r:1 C4:1:high D4:2"), "--json").stdout)["notes"]
    keys = ("start_s", "duration_s", "midi", "lyric")
    assert [[note[key] for key in keys] for note in notes] == [[1, 1, 60, "high"], [2, 2, 62, ""]]


def test_score_takes_the_reading_options_and_draws_a_piano_roll(cli, write_score, tmp_path):
    path = write_score("t=60 [C] C4:4:one/$two^^$")
    options = ["--verse", 2, "--transpose", -2, "--tempo", 120, "--intro", 1, "--part", 1, "--plot", "roll.svg"]
    (note,) = json.loads(cli("score", path, "--json", *options).stdout)["notes"]
    assert (note["start_s"], note["duration_s"], note["midi"], note["lyric"]) == (2, 2, 58, "$two^^$")
    assert "$two^^$" in (tmp_path / "roll.svg").read_text()
    assert "--overwrite" in cli("score", path, *options).stderr


@pytest.mark.parametrize("name", ["lantern", "paper-kite", "slow-river"])
def test_the_examples_read_without_a_notice(cli, repository, name):
    done = cli("score", repository / f"examples/{name}.musicxml")
    assert done.stdout.startswith(name.replace("-", " ").title())
    assert done.stderr == ""


@pytest.mark.parametrize("command", ["score", "--help"])
def test_help_and_reading_a_score_do_not_import_torch(write_score, command):
    code = "import sys; from descant.cli.main import app; app(standalone_mode=False); assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code, command, write_score("C4:4:hi")]).returncode == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such file"), ("", "empty"), (musicxml("C4:4:hi")[:300], "truncated"), (musicxml("C4:4"), "lyrics")],
    ids=["missing", "empty", "truncated", "no lyrics"],
)
def test_a_bad_score_gets_one_line_and_leaves_no_output(cli, tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.musicxml").write_text(content)
    done = cli("sing", "bad.musicxml", "--prompt", "piano", "--out", "take")
    assert done.returncode == 1
    assert done.stderr.startswith("Error: bad.musicxml: ")
    assert cause in done.stderr
    assert done.stderr.count("\n") == 1
    assert not (tmp_path / "take").exists()


def test_sing_and_accompany_write_their_files(cli, write_score, tmp_path):
    assert cli("sing", write_score("C4:2:hel- E4:2:lo"), "--prompt", "folk guitar", "--out", "a").returncode == 0
    assert cli("accompany", "a/vocal.wav", "--prompt", "jazz", "--out", "b").returncode == 0
    stems = {"song.wav", "vocal.wav", "accompaniment.wav"}
    assert {path.name for path in (tmp_path / "a").iterdir()} == stems | {"lyrics.lrc"}
    assert {path.name for path in (tmp_path / "b").iterdir()} == stems


def test_the_starter_is_whole_and_within_its_size(cli):
    components = json.loads(cli("models", "--json").stdout)
    assert len(components) == 9
    assert sum(facts["bytes"] for facts in components.values()) <= 40e6


def test_the_wheel_sings_outside_the_checkout_with_no_extras(repository, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=repository, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    extras = ["ray", "deepspeed", "mlflow", "transformers", "huggingface_hub", "librosa", "scipy", "pyworld"]
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({extras})); import descant.cli.main as m; "
        f"assert m.__file__.startswith({str(tmp_path)!r}); m.main()"
    )
    arguments = ["sing", repository / "examples/paper-kite.musicxml", "--prompt", "pop", "--out", "take"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "HOME": str(tmp_path / "home")}
    subprocess.run([sys.executable, "-c", code, *arguments], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "take/song.wav").stat().st_size > 10**6
