import numpy as np
import pytest
import torch

import descant
from descant.inference import decoding
from descant.inference.decoding import Sampler, decode
from descant.models.token_model import Sampling
from descant.score.frames import plan_frames
from descant.score.plan import plan_phonemes


@pytest.fixture
def frames(tiny, score_of):
    notes = score_of("t=120 C4:1:sing E4:1:a G4:2:song").notes
    arrays = plan_frames(notes, plan_phonemes(notes), tiny.svs.config.phonemes, 100)
    return {name: torch.from_numpy(values)[None] for name, values in arrays.items()}


def sung(model, frames, seeds):
    rows = {name: values.expand(len(seeds), *values.shape[1:]) for name, values in frames.items()}
    return torch.cat(list(decode(model, rows, {"singer": torch.zeros(len(seeds), dtype=torch.long)}, seeds)), dim=-1)


@pytest.mark.parametrize("history", [0, 2])
def test_greedy_decoding_in_chunks_picks_what_a_full_pass_ranks_first(tiny, frames, monkeypatch, history):
    monkeypatch.setattr(decoding, "CHUNK_FRAMES", 13)
    monkeypatch.setattr(tiny.svs, "sampling", Sampling(top_k=1, guidance=1, focus=1, history_books=history))
    codes = sung(tiny.svs, frames, [(0,)])
    condition = tiny.svs.condition(frames, {"singer": torch.tensor([0])}, torch.tensor([True]))
    logits = tiny.svs.backbone(condition, codes, torch.full((1, 100), history)).logits
    torch.testing.assert_close(logits.gather(-1, codes.mT[..., None])[..., 0], logits.amax(-1), atol=1e-3, rtol=0)


@pytest.mark.parametrize("history", [0, 1])
def test_a_row_depends_on_its_own_seed_alone(tiny, frames, monkeypatch, history):
    monkeypatch.setattr(tiny.svs, "sampling", Sampling(temperature=1, focus=1, history_books=history))
    alone, together = sung(tiny.svs, frames, [(1,)]), sung(tiny.svs, frames, [(2,), (1,)])
    assert (together[1] == alone[0]).float().mean() > 0.98
    assert (together[0] == alone[0]).float().mean() < 0.9


def test_draws_follow_the_guided_top_k_distribution():
    guided, plain = torch.tensor([1.0, 0.5, 0.0, -0.1]), torch.tensor([1.0, 0.0, 0.5, -9.0])
    count, sampling = 20000, Sampling(temperature=0.8, top_k=3, guidance=2)
    gumbels = torch.from_numpy(np.random.default_rng(0).gumbel(size=(1, count, 3))).float()
    codes = Sampler(sampling, gumbels).choose(0, torch.cat([guided.expand(count, -1), plain.expand(count, -1)]))
    assert torch.equal(codes[:count], codes[count:])
    expected = ((2 * guided - plain)[:3] / 0.8).softmax(0)
    assert (codes.bincount(minlength=4) / len(codes)).tolist() == pytest.approx([*expected.tolist(), 0], abs=0.015)


@pytest.mark.parametrize("n_frames", [20, 100])
def test_decoding_after_a_prefix_picks_what_a_full_pass_ranks_first(paper_set, frames, monkeypatch, n_frames):
    """In the first window and, with its carried frames, in a second one."""
    svs, singer, guided = descant.load_models(paper_set).svs, {"singer": torch.tensor([0])}, torch.tensor([True])
    for parameter in svs.parameters():
        parameter.normal_(std=0.3, generator=torch.Generator().manual_seed(parameter.numel()))
    monkeypatch.setattr(svs, "sampling", Sampling(top_k=1, guidance=1, history_books=3))
    frames = {name: values[:, :n_frames] for name, values in frames.items()}
    codes, condition = sung(svs, frames, [(0,)]), svs.condition(frames, singer, guided)
    assert codes.shape == (1, 3, n_frames)
    for start, carried in ((0, 0), (36, 12), (72, 12))[: 1 + n_frames // 48]:
        part = codes[..., start : start + 48]
        shown = torch.full_like(part[:, 0], 3)
        logits = svs.backbone(condition[:, start : start + 48], part, shown, None, svs.heading(singer, guided)).logits
        gaps = logits.amax(-1) - logits.gather(-1, part.mT[..., None])[..., 0]
        assert gaps[:, carried:].max() < 1e-3
