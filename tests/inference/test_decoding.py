"""The engine against a full teacher-forced pass, on models with random weights."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import descant
from descant.inference.decoding.engine import Engine
from descant.inference.decoding.quantised import quantise
from descant.inference.decoding.sampler import Sampler, draw_noise
from descant.models.components import build
from descant.models.token_model import Sampling
from descant.score.frames import plan_frames
from descant.score.language.phonemes import phonemes_of
from descant.score.plan import plan_phonemes
from descant.training.presets import preset_settings

SINGER, WINDOW, LENGTH = {"singer": torch.tensor([0])}, 48, 150
DRAWN = Sampling(temperature=1, top_k=8, guidance=2, focus=1, history_books=2)
GREEDY = Sampling(top_k=1, guidance=1, focus=1, history_books=2)


def untrained(preset):
    torch.manual_seed(0)
    codec = build("vocal-codec", preset_settings(preset, "vocal-codec").model, {})
    config = preset_settings(preset, "svs").model.override([f"backbone.window={WINDOW}"])
    config = config.model_copy(update={"phonemes": phonemes_of("en"), "singers": ("one",)})
    for parameter in codec.requires_grad_(False).parameters():
        parameter.normal_(std=0.1)
    model = build("svs", config, {"vocal-codec": codec}).eval().requires_grad_(False)
    for parameter in model.parameters():
        parameter.add_(0.1 * torch.randn_like(parameter))
    return model


@pytest.fixture(scope="module", params=["tiny", "paper-tiny"], ids=["aligned", "prefix"])
def model(request):
    return untrained(request.param)


@pytest.fixture
def placed(model, device):
    return copy.deepcopy(model).to(device)


@pytest.fixture
def frames(score_of):
    notes = score_of("t=120 C4:1:sing E4:1:a G4:2:song | F4:2:for D4:2:me").notes
    arrays = plan_frames(notes, plan_phonemes(notes), phonemes_of("en"), LENGTH)
    return {name: torch.from_numpy(values) for name, values in arrays.items()}


def cut(frames, start, stop):
    return {name: values[start:stop] for name, values in frames.items()}


def sung(engine, frames, seed=0, sampling=DRAWN, **options):
    return torch.cat(list(engine.stream([frames], SINGER, (seed,), sampling, **options)), dim=-1)


def shortfalls(model, frames, codes, history):
    """How far each chosen code's logit lies under the best, in a full pass, over the spread of the best few."""
    guided = torch.tensor([True])
    condition = model.condition({name: values[None] for name, values in frames.items()}, SINGER, guided)
    length, gaps = WINDOW if model.backbone.prefix else LENGTH, []
    for start in range(0, codes.shape[-1] - length // 4, length - length // 4) if length == WINDOW else [0]:
        part = codes[None, :, start : start + length]
        shown, heading = torch.full_like(part[:, 0], history), model.heading(SINGER, guided)
        logits = model.backbone(condition[:, start : start + length], part, shown, None, heading).logits
        gap = (logits.amax(-1) - logits.gather(-1, part.mT[..., None])[..., 0]) / logits.topk(8).values.std(-1).mean()
        gaps.append(gap[0, length // 4 * bool(start) :])
    return torch.cat(gaps)


@pytest.mark.parametrize(("precision", "slack"), [("fp32", 1e-3), ("int8", 0.3), ("bf16", 0.5), ("fp16", 0.1)])
def test_greedy_decoding_picks_what_a_full_pass_ranks_first(model, placed, device, frames, precision, slack):
    """Through several chunks and windows, and past the end of the cache."""
    if (precision, device) == ("int8", "cuda"):
        pytest.skip("int8 is for CPUs")
    codes = sung(Engine(placed, precision), frames, sampling=GREEDY, sizes=(7, 13))
    assert codes.shape[-1] == LENGTH
    assert shortfalls(model, frames, codes, 2).max() < slack


def test_int4_stays_near_a_full_pass(model, frames):
    assert shortfalls(model, frames, sung(Engine(model, "int4"), frames, sampling=GREEDY), 2).mean() < 0.1


def test_a_model_shown_no_history_decodes_chunks_as_a_full_pass_would(frames, device):
    model, sampling = untrained("tiny"), GREEDY.model_copy(update={"history_books": 0})
    codes = sung(Engine(copy.deepcopy(model).to(device), "fp32"), frames, 0, sampling, sizes=(13,))
    assert shortfalls(model, frames, codes, 0).max() < 1e-3


def test_codes_do_not_depend_on_how_inputs_and_outputs_are_cut(placed, frames):
    engine = Engine(placed, "fp32")
    pieces = [cut(frames, start, start + 11) for start in range(0, LENGTH, 11)]
    streamed = torch.cat(list(engine.stream(pieces, SINGER, (0,), DRAWN, sizes=(3, 17))), dim=-1)
    assert torch.equal(streamed, sung(engine, frames))
    assert (streamed != sung(engine, frames, seed=1)).float().mean() > 0.2


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_a_streams_logits_do_not_depend_on_its_neighbours(model, frames, precision, monkeypatch):
    """The others join, pause and leave, with other settings, and with inputs a thousand times as large."""
    seen, choose, mine = [], Sampler.choose, GREEDY.model_copy(update={"focus": 1.25})

    def watched(sampler, book, logits):
        seen.extend(logits[sampler.focus[:, 0] == 1.25])
        return choose(sampler, book, logits)

    monkeypatch.setattr(Sampler, "choose", watched)
    codes, alone = sung(Engine(model, precision), frames, sampling=mine), torch.stack(seen)
    seen.clear()

    engine, loud = (
        Engine(model, precision),
        frames | {"stressed": 1000 * frames["stressed"], "note": frames["note"] + 9},
    )
    others = [engine.stream([cut(loud, 0, 12)], SINGER, (1,), DRAWN).start()]
    chunks = []
    for chunk in engine.stream([frames], SINGER, (0,), mine, sizes=(20,)).start():
        chunks.append(chunk)
        others = [*others[-1:], engine.stream([loud], SINGER, (len(chunks),), DRAWN, sizes=(8,)).start()]
    assert torch.equal(torch.cat(chunks, dim=-1), codes)
    torch.testing.assert_close(torch.stack(seen), alone, atol=1e-3 if precision == "fp32" else 2e-2, rtol=1e-4)


def test_threads_share_steps_and_a_paused_stream_goes_on_where_it_was(placed, frames, monkeypatch):
    engine, barrier = Engine(placed, "fp32"), threading.Barrier(4)
    settings = [DRAWN, GREEDY, DRAWN.model_copy(update={"top_k": 3, "history_books": 1}), DRAWN]
    expected = [sung(engine, frames, seed, sampling) for seed, sampling in enumerate(settings)]
    paused = iter(engine.stream([frames], SINGER, (0,), DRAWN, sizes=(10,)))
    first, batch, crowds = next(paused), engine.scheduler.batch, []
    advance = batch.advance
    monkeypatch.setattr(batch, "advance", lambda turns: crowds.append(len(turns)) or advance(turns))

    def work(seed):
        stream = engine.stream([frames], SINGER, (seed,), settings[seed]).start()
        barrier.wait()
        return torch.cat(list(stream), dim=-1)

    with ThreadPoolExecutor(4) as pool:
        assert all(map(torch.equal, pool.map(work, range(4)), expected))
    assert max(crowds) >= 4
    assert torch.equal(torch.cat([first, *paused], dim=-1), expected[0])


def test_dropped_streams_give_their_rows_back(placed, frames):
    engine = Engine(placed, "fp32")
    for seed in range(10):
        next(iter(engine.stream([frames], SINGER, (seed,), DRAWN, sizes=(5,))))
    assert engine.scheduler.batch.slots.shape[2] == 2


def test_a_failed_step_fails_its_streams_and_no_later_one(model, frames, monkeypatch):
    engine = Engine(model, "fp32")
    expected, neighbour = sung(engine, frames), engine.stream([frames], SINGER, (1,), DRAWN).start()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Sampler, "choose", lambda *_: 1 / 0)
        sung(engine, frames)
    with pytest.raises(RuntimeError, match="shared with others"):
        list(neighbour)
    assert torch.equal(sung(engine, frames), expected)


def test_draws_follow_the_guided_top_k_distribution():
    guided, plain = torch.tensor([1.0, 0.5, 0.0, -0.1]), torch.tensor([1.0, 0.0, 0.5, -9.0])
    count, sampling = 20000, Sampling(temperature=0.8, top_k=3)
    noise = draw_noise(np.random.default_rng(0), sampling, count, (4,)).transpose(0, 1)
    rows, scale = torch.arange(count), torch.tensor([[2.0]])
    sampler = Sampler(rows, rows + count, rows.repeat(2), scale, scale, noise)
    codes = sampler.choose(0, torch.cat([guided.expand(count, -1), plain.expand(count, -1)]))
    assert torch.equal(codes[:count], codes[count:])
    expected = ((2 * guided - plain)[:3] / 0.8).softmax(0)
    assert (codes.bincount(minlength=4) / len(codes)).tolist() == pytest.approx([*expected.tolist(), 0], abs=0.015)


def test_quantised_weights_are_within_a_step():
    weight = torch.cat([torch.randn(5, 200, generator=torch.Generator().manual_seed(0)), torch.zeros(1, 200)])
    codes, scales = quantise(weight, 8)
    restored = ((codes.float() - 128) * scales[..., None]).flatten(1)[:, :200]
    assert (restored - weight).abs().max() <= weight.abs().max() / 128


def test_an_unknown_precision_is_refused():
    with pytest.raises(descant.DescantError, match="Choose from: auto, fp32"):
        descant.load_models(precision="int3")
