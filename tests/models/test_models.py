import json
import math
import shutil
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import descant
from descant.audio.files import read_excerpt
from descant.models.codebooks import Codebooks
from descant.models.multiscale import BackboneConfig
from descant.models.nearness import NearnessTransformer
from descant.models.transformer import Place, new_slots
from descant.models.tritower import contrastive_losses

SMALL = {"width": 16, "layers": 2, "heads": 2}


@given(st.integers(0, 1000), st.integers(1, 9), st.integers(1, 24), st.integers(0, 3))
@torch.no_grad()
def test_cached_decoding_equals_a_full_forward_pass(seed, window, n_frames, shown):
    torch.manual_seed(seed)
    sizes = (5, 9, 7)
    config = BackboneConfig(frames=SMALL, codes=SMALL, window=window)
    model = NearnessTransformer(config, Codebooks([torch.randn(size, 6) for size in sizes]), 8)
    for parameter in model.parameters():
        parameter.normal_(std=0.3)
    condition = torch.randn(2, n_frames, 8)

    seen = []

    def draw(book, logits):
        seen.append(logits)
        return torch.multinomial(logits.softmax(-1), 1)[:, 0]

    chooser = SimpleNamespace(focus=1, guide=lambda features: features, choose=draw)
    slots, local = new_slots(config.frames, 2, n_frames, condition), new_slots(config.codes, 2, 3, condition)
    history, made = torch.zeros(2, 1, 6), []
    for at, frame in enumerate(condition.split(1, dim=1)):
        place = Place(slots, torch.full([2], at), torch.full([2, 1], at))
        made.append(model.step(frame, history, place, local, chooser))
        history = model.codebooks.add_up(made[-1][..., None], torch.full((2, 1), shown))
    codes = torch.stack(made, dim=-1)
    full = model(condition, codes, torch.full((2, n_frames), shown)).logits
    torch.testing.assert_close(torch.stack(seen, dim=1), full.flatten(1, 2), atol=1e-3, rtol=1e-3)
    assert (codes < torch.tensor(sizes)[:, None]).all()


@pytest.mark.parametrize("stem", ["vocal", "accompaniment"])
@pytest.mark.parametrize("chunk", [7, 120])
def test_a_vocoder_gives_the_same_audio_in_chunks(starter, corpus, stem, chunk):
    codec, vocoder = getattr(starter, f"{stem}_codec"), getattr(starter, f"{stem}_vocoder")
    audio = read_excerpt(corpus.song(corpus.entries[0]).path(stem), 4, 6, 24000)
    codes = codec.encode(audio, 24000)
    whole = vocoder(codes[None])[0]
    assert float(whole.std()) == pytest.approx(audio.std(), rel=0.25)
    torch.testing.assert_close(torch.cat(list(vocoder.stream(codes.split(chunk, dim=-1)))), whole, atol=1e-3, rtol=0)


def test_the_contrastive_loss_is_infonce_over_three_pairs():
    same = torch.eye(4)
    losses = contrastive_losses({"text": same, "vocal": same, "accompaniment": same.roll(1, 0)}, temperature=0.2)
    matched, crossed = math.log(1 + 3 * math.exp(-5)), math.log(3 + math.exp(5))
    expected = {"text_vocal": matched, "text_accompaniment": crossed, "vocal_accompaniment": crossed}
    assert {name: float(loss) for name, loss in losses.items()} == pytest.approx(expected, abs=1e-5)


def test_padding_does_not_change_a_prompts_embedding(starter):
    ids = starter.tritower.tokenize("gentle piano ballad")
    short, padded = (starter.tritower.read(torch.tensor([row]))[0] for row in (ids, [*ids, 0, 0]))
    torch.testing.assert_close(short, padded)


@pytest.mark.parametrize(
    ("word", "parts"), [("Sunsets", "sunset"), ("dreamily", "dream"), ("thunderdrum", "thunder drum"), ("qzxv", "")]
)
def test_an_unknown_word_is_read_as_its_stem_or_its_halves(starter, word, parts):
    assert starter.tritower.tokenize(word) == [starter.tritower.word_ids[part] for part in parts.split()]


@pytest.fixture
def copy(tiny_set, tmp_path):
    return shutil.copytree(tiny_set, tmp_path / "set")


def test_a_mismatched_set_is_refused_by_name(copy, repository):
    shutil.copytree(repository / "platform/descant/starter/vocal-codec", copy / "vocal-codec", dirs_exist_ok=True)
    with pytest.raises(descant.DescantError, match="vocal-vocoder was trained against another vocal-codec"):
        descant.load_models(copy)


def test_a_missing_bundle_is_named(copy):
    shutil.rmtree(copy / "svs")
    with pytest.raises(descant.DescantError, match="has no svs"):
        descant.load_models(copy)


def test_damaged_weights_are_refused(copy):
    path = copy / "v2a/weights.safetensors"
    path.write_bytes(path.read_bytes()[:-2] + b"\x01\x02")
    with pytest.raises(descant.DescantError, match=r"v2a/weights\.safetensors is missing, damaged"):
        descant.load_models(copy)


def test_a_later_format_asks_for_an_upgrade(copy):
    path = copy / "svs/config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    with pytest.raises(descant.DescantError, match=r"format 2.*Upgrade"):
        descant.load_models(copy)
