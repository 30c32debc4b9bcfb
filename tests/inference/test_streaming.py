import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
import torch

import descant
from descant.audio.mixing import balance
from descant.inference.accompaniment import hear, listen
from descant.inference.decoding.engine import Stream
from descant.inference.plan import RING_OUT_S
from descant.inference.vocal import sing_codes
from descant.runtime.timing import count_frames
from descant.score.adjust import repeated

PIANO = "gentle piano ballad"


@pytest.fixture
def tune(repository):
    score = descant.read_score(repository / "examples/lantern.musicxml")
    return lambda seconds: repeated(score, seconds)


def test_chunks_join_up_to_the_song_and_to_the_saved_files(starter, tune, tmp_path):
    song, stream = (
        descant.sing(tune(20), PIANO, models=starter, progress=False),
        descant.stream(tune(20), PIANO, models=starter),
    )
    chunks = list(stream)
    assert len(chunks) > 4
    assert len(chunks[0].mix) <= stream.sample_rate
    assert np.array_equal(np.concatenate([chunk.mix for chunk in chunks]), song.mix)
    assert (stream.duration_s, stream.lyrics) == (song.duration_s, song.lyrics)
    with pytest.raises(descant.DescantError, match="has been read"):
        list(stream)
    descant.stream(tune(20), PIANO, models=starter).save(tmp_path)
    np.testing.assert_allclose(soundfile.read(tmp_path / "song.wav")[0], song.mix, atol=1 / 2**14)


def test_the_streamed_vocal_and_what_is_heard_of_it_equal_whole_passes(tune):
    models, score = descant.load_models(precision="fp32"), tune(15)
    song, n_frames = (
        descant.sing(score, PIANO, models=models, progress=False),
        count_frames(score.duration_s + RING_OUT_S),
    )
    codes = torch.cat(list(sing_codes(models.singing, models.vocal_codec, score, 0, 0, n_frames)), dim=-1)
    vocal = models.vocal_vocoder(codes[None])[0].numpy()
    unlimited = np.concatenate(list(balance([np.stack([vocal, 0 * vocal], axis=1)], 24000)))[:, 0]
    assert np.corrcoef(song.vocal, unlimited)[0, 1] > 0.999

    whole, pieces = hear(models.config("v2a"), None, vocal, 24000), np.split(vocal, 480 * np.array([37, 100, 101, 420]))
    heard = list(listen(models.config("v2a"), None, pieces, 24000))
    for name, values in whole.items():
        assert np.mean(abs(np.concatenate([each[name] for each in heard]) - values) < 0.05) > 0.99


def test_the_first_chunk_of_a_long_song_needs_little_of_it(starter, tune, monkeypatch):
    made, sweep = [], Stream._sweep
    monkeypatch.setattr(Stream, "_sweep", lambda stream: made.append(sweep(stream)) or made[-1])
    next(iter(descant.stream(tune(600), PIANO, models=starter)))
    assert 0 < sum(codes.shape[-1] for codes in made if codes is not None) < 500


def test_saving_a_longer_song_holds_no_more_audio(starter, tune, tmp_path):
    def peak(seconds):
        stream = descant.stream(tune(seconds), PIANO, models=starter)
        tracemalloc.start()
        try:
            stream.save(tmp_path / str(seconds))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(150) < 1.3 * peak(50)


def test_an_interrupted_save_leaves_nothing(starter, tune, tmp_path):
    stream = descant.stream(tune(10), PIANO, models=starter)

    def interrupted(chunks):
        yield next(chunks)
        raise KeyboardInterrupt

    stream.chunks = interrupted(iter(stream.chunks))
    with pytest.raises(KeyboardInterrupt):
        stream.save(tmp_path / "take")
    assert not list(tmp_path.iterdir())


def test_threads_that_share_a_stepping_set_each_get_a_whole_song(paper_set, score_of):
    models, score = descant.load_models(paper_set), score_of("t=160 C4:1:one r:1 D4:1:two r:1 | E4:2:three")

    def sing(seed):
        return descant.sing(score, "piano", seed=seed, models=models, progress=False).mix

    with ThreadPoolExecutor(3) as pool:
        songs = np.stack(list(pool.map(sing, range(3))))
    assert songs.shape == (3, *sing(0).shape)
    assert np.isfinite(songs).all()
    assert not np.array_equal(songs[0], songs[1])
    assert models.playing.scheduler.batch.precision == ("fp16" if torch.cuda.is_available() else "int8")
