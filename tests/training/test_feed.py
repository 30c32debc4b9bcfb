from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import descant
from descant.data.manifest import Corpus
from descant.models.model_set import open_bundles
from descant.training.engines import Engine
from descant.training.feed import Feed
from descant.training.planning import plan
from descant.training.run import Run, fill_shards


@pytest.fixture(scope="module")
def task(tiny_set):
    def task(corpora, *overrides, component="svs"):
        (stage,) = plan([component], "tiny", corpora, overrides, None)
        parents = {name: bundle.header.fingerprint for name, bundle in open_bundles(tiny_set, stage.parents).items()}
        run = Run(
            component=component, out=str(tiny_set), recipe=stage.recipe, parents=parents, catalogues=stage.catalogues()
        )
        fill_shards(made := run.task(), Engine(torch.device("cpu")), progress=False)
        return made

    return task


def changed(corpus, **changes):
    return replace(corpus, entries=tuple(entry.model_copy(update=changes) for entry in corpus.entries))


@settings(max_examples=15)
@given(st.integers(1, 9), st.integers(1, 5), st.integers(1, 3), st.integers(0, 10**6))
def test_a_step_has_the_same_rows_on_any_team(task, corpus, batch, workers, micro_batch, step):
    made = task([corpus], f"train.batch={batch}", f"train.micro_batch={micro_batch}")
    whole = Feed(made).batch("train", step, range(batch), 48)["vocal_codes"]
    portions = [each for rank in range(workers) for each in Feed(made, rank, workers).portions("train", step)]
    assert sum(portion.share for portion in portions) == pytest.approx(1)
    assert max(len(portion.batch["row"]) for portion in portions) <= micro_batch
    rows, codes = (torch.cat([each.batch[name] for each in portions if each.share]) for name in ("row", "vocal_codes"))
    assert torch.equal(codes[rows.argsort()], whole)


def test_a_batch_by_tokens_fills_its_budget_with_no_padding(task, corpus):
    short = changed(corpus, duration_s=0.7, singer="brief")
    made = task([corpus, short], "train.batch=1000", "train.batch_unit=tokens", "train.mix=[1,1]")
    shapes = set()
    for (portion,) in Feed(made).stream("train", range(20)):
        shapes.add((*portion.batch["vocal_codes"].shape, *portion.batch["singer"].unique().tolist()))
    assert shapes == {(6, 48, 3, 0), (10, 32, 3, 1)}


def test_corpora_mix_by_weight_and_one_without_the_files_is_left_out(task, corpus):
    corpora = [corpus, changed(corpus, singer="other"), changed(corpus, singer="mute", vocal=None)]
    made = task(corpora, "train.mix=[1,3,5]")
    assert made.model.config.singers == ("ljspeech", "other")
    assert Feed(made).batch("train", 1, range(1000), 16)["singer"].float().mean() == pytest.approx(0.75, abs=0.04)
    with pytest.raises(descant.DescantError, match="2 weights for 3 corpora"):
        task(corpora, "train.mix=[1,3]")
    with pytest.raises(descant.DescantError, match=r"no training song has what svs needs \(vocal, labels"):
        task(corpora[2:])


def test_reader_processes_give_the_batches_that_a_thread_does(task, corpus):
    feeds = [Feed(task([corpus], f"train.readers={count}")) for count in (0, 2)]
    torch.testing.assert_close(*([each.batch for (each,) in feed.stream("train", range(3, 9))] for feed in feeds))


def test_epochs_set_the_steps(task, corpus):
    feed = Feed(task([corpus], "train.steps=null", "train.epochs=3"))
    assert feed.n_steps == np.ceil(3 * 50 * sum(e.duration_s for e in corpus.having([], "train")) / (4 * 48))


def test_s3_gives_the_batches_that_a_disk_does(task, corpus, s3_corpus):
    feeds = [Feed(task([each], component="vocal-vocoder")) for each in (corpus, Corpus.open(s3_corpus))]
    torch.testing.assert_close(*(feed.portions("train", 7)[0].batch for feed in feeds))
