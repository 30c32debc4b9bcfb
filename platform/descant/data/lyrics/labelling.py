"""What pretrained language models make of lines: their mood, and how likely they are."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from descant.runtime.devices import DTYPES, default_device, fast_precision
from descant.runtime.hub import load_pretrained
from descant.runtime.progress import track

LABELLERS = {
    "en": "sentence-transformers/all-MiniLM-L6-v2",
    "zh": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
_POLES = {
    "intense": "fury and rage; we fight the battle; fire burning, blazing flames; thunder roars in the wild storm; "
    "run faster, ride hard; they shout and scream; blood pounding, a racing heart; smash and break the chains; "
    "fierce, wild passion; leap and dance, the drums are beating; rise up, strong and bold; terror and madness",
    "calm": "soft and gentle; sleep and dream in peace; the quiet evening; still water under the moon; a tender "
    "whisper; rest, slow and silent; a distant memory fades; lying alone in the twilight; the leaves drift down; "
    "a lullaby; calm and serene; softly falls the snow",
    "bright": "joy and laughter; we are happy together; sweet love; the sun is shining; hope and delight; a smile; "
    "glad and free; spring is beautiful",
    "dark": "grief and tears; I am alone and lost; bitter hate; cold and dark; despair and pain; death and the grave; "
    "afraid and broken; all is gone",
}
_TOKENS_PER_BATCH = 2048


class LineReader:
    """A pretrained model, run over many lines in batches that need no padding."""

    def __init__(self, kind: str, name: str, progress: bool = False) -> None:
        self.device, self.progress = default_device(), progress
        self.tokenizer = load_pretrained("AutoTokenizer", name)
        self.model = load_pretrained(kind, name).to(self.device, DTYPES[fast_precision(self.device)])

    @torch.inference_mode()
    def over(self, rows: Sequence[Sequence[int]], read: Callable[[Tensor], Tensor], label: str) -> Tensor:
        lengths = np.array([len(row) for row in rows])
        batches = [
            batch
            for length in np.unique(lengths)
            for batch in torch.from_numpy(np.flatnonzero(lengths == length)).split(_TOKENS_PER_BATCH // int(length) + 1)
        ]
        results = [
            read(torch.tensor([rows[at] for at in batch], device=self.device)).float().cpu()
            for batch in track(batches, label, len(batches), self.progress)
        ]
        return torch.cat(results)[torch.cat(batches).argsort()]

    def ids(self, *texts: Sequence[str]) -> Any:
        return self.tokenizer(*map(list, texts), truncation=True, max_length=128)["input_ids"]


def line_moods(lines: Sequence[str], labeller: str, progress: bool) -> NDArray[np.float32]:
    """[lines, 2]: from calm to intense and from dark to bright, as nearness to phrases at those poles."""
    reader = LineReader("AutoModel", labeller)

    def embed(ids: Tensor) -> Tensor:
        return F.normalize(reader.model(ids).last_hidden_state.float().mean(1))

    poles = {name: reader.over(reader.ids(text.split("; ")), embed, "").mean(0) for name, text in _POLES.items()}
    axes = torch.stack([poles["intense"] - poles["calm"], poles["bright"] - poles["dark"]], dim=1).to(reader.device)
    reader.progress = progress
    return reader.over(reader.ids(lines), lambda ids: embed(ids) @ axes, "Reading moods").numpy()


def surprisals(lines: Sequence[str], name: str, progress: bool = False) -> tuple[NDArray[np.float32], list[int]]:
    """Each line's cost in nats as a sentence by itself, to a causal language model, and its length in tokens."""
    reader = LineReader("AutoModelForCausalLM", name, progress)
    rows = [[reader.tokenizer.eos_token_id, *ids] for ids in reader.ids([f"{line}." for line in lines])]

    def cost(ids: Tensor) -> Tensor:
        logits = reader.model(ids[:, :-1], use_cache=False).logits
        pairs = zip(logits, ids[:, 1:], strict=True)  # a row at a time stays in the processor's cache
        return torch.stack([F.cross_entropy(row.float(), wanted, reduction="sum") for row, wanted in pairs])

    return reader.over(rows, cost, "Grading lines").numpy(), [len(row) - 1 for row in rows]
