from random import Random

import pytest

from descant.audio.files import write_audio
from descant.data.practice import band
from descant.data.practice.arrange import arrange
from descant.data.practice.compose import compose
from descant.data.practice.lyrics import draw_line
from descant.data.practice.styles import STYLES


@pytest.fixture(scope="session")
def music(tmp_path_factory):
    """Twenty seconds of each style, by name."""
    folder = tmp_path_factory.mktemp("styles")
    for name, bpm in (("ballad", 66), ("folk", 90), ("pop", 120), ("rock", 150)):
        rng = Random(name)
        strokes = arrange(rng, compose(rng, [draw_line(rng, 8) for _ in range(8)], bpm), STYLES[name], True)
        write_audio(folder / f"{name}.flac", band.play(strokes, 20 * 24000, 24000), 24000)
    return {path.stem: path for path in folder.iterdir()}
