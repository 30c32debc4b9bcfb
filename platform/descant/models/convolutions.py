"""Weight-normalised convolutions over audio, padded so that lengths change by exactly their stride."""

from torch import nn
from torch.nn.utils.parametrizations import weight_norm


def convolution(inputs: int, outputs: int, size: int, dilation: int = 1) -> nn.Module:
    return _normalised(nn.Conv1d(inputs, outputs, size, padding=dilation * (size // 2), dilation=dilation))


def downsampler(inputs: int, outputs: int, stride: int) -> nn.Module:
    return _normalised(nn.Conv1d(inputs, outputs, 2 * stride, stride, padding=(stride + 1) // 2))


def upsampler(inputs: int, outputs: int, size: int, stride: int) -> nn.Module:
    spare = size - stride
    return _normalised(nn.ConvTranspose1d(inputs, outputs, size, stride, (spare + 1) // 2, output_padding=spare % 2))


def _normalised(layer: nn.Conv1d | nn.ConvTranspose1d) -> nn.Module:
    assert layer.bias is not None
    nn.init.zeros_(layer.bias)  # random biases would drown audio, which is quiet
    return weight_norm(layer)
