"""The peer: `transformers`' MusicGen-small, with random weights."""

import time
from typing import Any

import torch
from torch import Tensor, nn

GUIDANCE, _TOP_K, _PAD, _DELAY = 3.0, 250, 2048, 3
"""As facebook/musicgen-small's generation config has them. Its last codebook runs `_DELAY` frames late."""
_PROMPT_TOKENS = 12


class _Int8Linear(nn.Module):
    """Weights of 8 bits, in torch's fastest kernel for two rows."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.scales, self.bias = linear.weight.abs().amax(1) / 127, linear.bias
        self.codes = (linear.weight / self.scales[:, None]).round().clamp(-127, 127).to(torch.int8)

    def forward(self, x: Tensor) -> Tensor:
        y = torch._weight_int8pack_mm(x.flatten(0, -2).contiguous(), self.codes, self.scales).unflatten(0, x.shape[:-1])
        return y if self.bias is None else y + self.bias


@torch.no_grad()
def time_musicgen(n_frames: int, device: torch.device) -> dict[str, dict[str, float]]:
    """For each precision, frames a second of one guided stream: of its tokens alone, and with its audio decoder."""
    model = _small().to(device)
    narrow = "fp16" if device.type == "cuda" else "bf16"
    speeds = {"default": _time(model, n_frames)}
    speeds[narrow] = _time(model.to(torch.float16 if narrow == "fp16" else torch.bfloat16), n_frames)
    if device.type == "cpu":
        for parent in list(model.decoder.modules()):
            for name, child in list(parent.named_children()):
                if isinstance(child, nn.Linear):
                    setattr(parent, name, _Int8Linear(child))
        speeds["int8"] = _time(model, n_frames)
    return speeds


def _small() -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    text = transformers.T5Config(d_model=768, d_ff=3072, num_layers=12, num_heads=12)
    audio = transformers.EncodecConfig(
        target_bandwidths=[2.2],
        sampling_rate=32000,
        num_filters=64,
        upsampling_ratios=[8, 5, 4, 4],
        codebook_size=2048,
        use_causal_conv=False,
        use_conv_shortcut=False,
    )
    parts = {"text_encoder": text, "audio_encoder": audio, "decoder": transformers.MusicgenDecoderConfig()}
    config = transformers.MusicgenConfig(**{name: part.to_dict() for name, part in parts.items()})
    return transformers.MusicgenForConditionalGeneration(config).eval()


def _time(model: Any, n_frames: int) -> dict[str, float]:
    prompt, steps_s = torch.ones(1, _PROMPT_TOKENS, dtype=torch.long, device=model.device), []

    def note_step(ids: Tensor, scores: Any, **_: Any) -> Tensor:
        steps_s.append(time.perf_counter())
        return ids.new_zeros(len(ids), dtype=torch.bool)

    asked = {"do_sample": True, "guidance_scale": GUIDANCE, "top_k": _TOP_K, "stopping_criteria": [note_step]}
    asked |= dict.fromkeys(("pad_token_id", "bos_token_id", "decoder_start_token_id"), _PAD)
    for length in (5, n_frames):  # the first is a warm-up
        start_s = time.perf_counter()
        model.generate(input_ids=prompt, attention_mask=prompt, max_new_tokens=length + _DELAY, **asked).cpu()
    return {"tokens": n_frames / (steps_s[-1] - start_s), "with_vocoder": n_frames / (time.perf_counter() - start_s)}
