"""A transformer's cached pass with int8 or int4 weights, as one ONNX Runtime graph.

A step for a few rows is bound by the bytes of weights that it reads, and then by the cost of calling each operation.
Activations are quantised in blocks of one row, so no row's result depends on another's.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional as F

from descant.models.multiscale import MultiScaleTransformer
from descant.models.transformer import Layer, Place, Transformer, rotary_angles

_BLOCKS = {8: 128, 4: 64}
"""How many weights share a scale, by their bits."""
_INT8_PRODUCTS = 4
_LARGE = 2**17
_MICROSOFT = "com.microsoft"


class QuantisedTransformer(nn.Module):
    """It stands in for a `Transformer` in `extend`, on fp32 slots."""

    def __init__(self, source: Transformer, bits: int) -> None:
        super().__init__()
        self.config, self.rotary, graph = source.config, source.rotary, _Graph(bits)
        x = "x"
        for index, layer in enumerate(source.layers):
            assert isinstance(layer, Layer)
            x = _add_layer(graph, x, layer, index, source)
        graph.node("Identity", [graph.norm(x, source.norm)], "y")
        self._slot_names = [
            (f"{kind}{index}", index, at) for index in range(len(source.layers)) for at, kind in enumerate("kv")
        ]
        inputs = {"x": TensorProto.FLOAT, "last": TensorProto.INT32, "longest": TensorProto.INT32}
        inputs |= {name: TensorProto.FLOAT for name, _, _ in self._slot_names}
        if self.rotary:
            inputs |= {"cos": TensorProto.FLOAT, "sin": TensorProto.FLOAT, "order": TensorProto.INT64}
        self.weight_bytes = graph.weight_bytes
        outputs = ["y", *(f"new_{name}" for name, _, _ in self._slot_names)]
        self._session = graph.session(inputs, outputs, torch.get_num_threads())
        self._bound = lru_cache(16)(self._bind)

    @staticmethod
    def suits(source: Transformer) -> bool:
        return source.config.width // source.config.heads % 8 == 0

    def extend(self, x: Tensor, place: Place) -> Tensor:
        binding = self._bound(place.slots.data_ptr(), place.slots.shape, place.slots.stride())
        filled = place.filled.numpy() if isinstance(place.filled, Tensor) else np.full(len(x), place.filled)
        last, y = (filled + x.shape[1] - 1).astype(np.int32), np.empty(x.shape, np.float32)
        inputs = {"x": x.contiguous().numpy(), "last": last, "longest": np.array(last.max() + 1, np.int32)}
        if self.rotary and place.positions is not None:
            angles = rotary_angles(self.config, place.positions).flatten(0, 1).numpy()
            inputs |= {"cos": np.cos(angles).astype(np.float32), "sin": np.sin(angles).astype(np.float32)}
            inputs["order"] = np.arange(len(angles), dtype=np.int64).reshape(x.shape[:2])
        for name, values in inputs.items():
            binding.bind_cpu_input(name, values)
        binding.bind_output("y", "cpu", 0, np.float32, y.shape, y.ctypes.data)
        self._session.run_with_iobinding(binding)
        return torch.from_numpy(y)

    def _bind(self, address: int, shape: torch.Size, strides: tuple[int, ...]) -> Any:
        """Old and new keys share their memory, so the graph appends in place."""
        binding = self._session.io_binding()
        for name, layer, kind in self._slot_names:
            where = ("cpu", 0, np.float32, shape[2:], address + 4 * (layer * strides[0] + kind * strides[1]))
            binding.bind_input(name, *where)
            binding.bind_output(f"new_{name}", *where)
        return binding


class QuantisedLinear(nn.Module):
    """On one thread, since waking another would cost more than it saves."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        graph = _Graph(8)
        graph.node("Identity", [graph.linear("x", weight, bias)], "y")
        self._session = graph.session({"x": TensorProto.FLOAT}, ["y"], threads=1)

    def forward(self, x: Tensor) -> Tensor:
        return torch.from_numpy(self._session.run(None, {"x": x.contiguous().numpy()})[0])


def quantise_backbone(twin: MultiScaleTransformer, bits: int) -> None:
    """Swap a shallow copy's parts for quantised ones. What stands outside the transformers keeps 8 bits."""
    for name, part in list(twin.named_children()):
        if isinstance(part, Transformer):
            setattr(twin, name, QuantisedTransformer(part, bits))
        elif isinstance(part, nn.Linear) and part.weight.numel() >= _LARGE:
            setattr(twin, name, QuantisedLinear(part.weight, part.bias))
    if twin.scores[0].numel() >= _LARGE:
        twin.scorers = [QuantisedLinear(book.T, None) for book in twin.scores]


class _Graph:
    def __init__(self, bits: int) -> None:
        self.bits, self.nodes, self.small = bits, list[Any](), list[Any]()
        self.large: dict[str, NDArray[np.uint8]] = {}
        self.weight_bytes = 0

    def node(self, kind: str, inputs: list[str], *outputs: str, **attributes: Any) -> str:
        outputs = outputs or (f"t{len(self.nodes)}",)
        self.nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs[0]

    def constant(self, values: Tensor) -> str:
        self.small.append(numpy_helper.from_array(values.detach().numpy(), f"c{len(self.small)}"))
        self.weight_bytes += values.nbytes
        return self.small[-1].name

    def norm(self, x: str, norm: nn.LayerNorm) -> str:
        return self.node(
            "LayerNormalization", [x, self.constant(norm.weight), self.constant(norm.bias)], epsilon=norm.eps
        )

    def linear(self, x: str, weight: Tensor, bias: Tensor | None) -> str:
        codes, scales = quantise(weight.detach().contiguous(), self.bits)
        self.large[name := f"w{len(self.large)}"] = codes.numpy()
        self.weight_bytes += codes.nbytes
        shape = {"K": weight.shape[1], "N": len(weight), "bits": self.bits, "block_size": _BLOCKS[self.bits]}
        inputs = [x, name, self.constant(scales), *(() if bias is None else ("", "", self.constant(bias)))]
        return self.node("MatMulNBits", inputs, domain=_MICROSOFT, accuracy_level=_INT8_PRODUCTS, **shape)

    def session(self, inputs: dict[str, Any], outputs: list[str], threads: int) -> onnxruntime.InferenceSession:
        # The weights are handed over beside the graph, since a protobuf holds at most 2 GB.
        stubs = [TensorProto(name=name, data_type=TensorProto.UINT8, dims=w.shape) for name, w in self.large.items()]
        for stub in stubs:
            stub.data_location = TensorProto.EXTERNAL
            stub.external_data.add(key="location", value="memory")
        ends = [
            [helper.make_tensor_value_info(name, kind, None) for name, kind in each.items()]
            for each in (inputs, dict.fromkeys(outputs, TensorProto.FLOAT))
        ]
        graph = helper.make_graph(self.nodes, "transformer", ends[0], ends[1], self.small + stubs)
        versions = [helper.make_opsetid("", 21), helper.make_opsetid(_MICROSOFT, 1)]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        options.add_session_config_entry("session.force_spinning_stop", "1")  # other stages need the cores
        options.add_session_config_entry("session.dynamic_block_base", "4")
        weights = [onnxruntime.OrtValue.ortvalue_from_numpy(each) for each in self.large.values()]
        options.add_external_initializers(list(self.large), weights)
        model = helper.make_model(graph, opset_imports=versions, ir_version=10).SerializeToString()
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _add_layer(graph: _Graph, x: str, layer: Layer, index: int, source: Transformer) -> str:
    qkv = [graph.linear(graph.norm(x, layer.attention_norm), *layer.qkv.parameters()), "", ""]
    if source.rotary:
        parts = [f"{name}_in{index}" for name in "qkv"]
        graph.node("Split", qkv[:1], *parts, axis=-1, num_outputs=3)
        turned = [
            graph.node("RotaryEmbedding", [part, "order", "cos", "sin"], domain=_MICROSOFT, num_heads=layer.heads)
            for part in parts[:2]
        ]
        qkv = [*turned, parts[2]]
    attended = graph.node(
        "GroupQueryAttention",
        [*qkv, f"k{index}", f"v{index}", "last", "longest"],
        *(f"attended{index}", f"new_k{index}", f"new_v{index}"),
        domain=_MICROSOFT,
        num_heads=layer.heads,
        kv_num_heads=layer.heads,
        local_window_size=source.window,
    )
    x = graph.node("Add", [x, graph.linear(attended, *layer.attention_out.parameters())])
    fed = graph.node("Gelu", [graph.linear(graph.norm(x, layer.feed_norm), *layer.feed_in.parameters())])
    return graph.node("Add", [x, graph.linear(fed, *layer.feed_out.parameters())])


def quantise(weight: Tensor, bits: int) -> tuple[Tensor, Tensor]:
    """To the nearest step, in blocks along each row: the packed codes, and each block's scale."""
    block, zero = _BLOCKS[bits], 2 ** (bits - 1)
    blocks = F.pad(weight, (0, -weight.shape[1] % block)).unflatten(1, (-1, block))
    lowest, highest = blocks.amin(-1), blocks.amax(-1)
    # The largest weight takes the lowest code, which has no twin above zero.
    scales = torch.where(highest > -lowest, highest, lowest) / -zero
    codes = (blocks / torch.where(scales == 0, 1, scales)[..., None]).round_().add_(zero).clamp_(0, 2 * zero - 1).byte()
    return codes if bits == 8 else codes[..., ::2] | codes[..., 1::2] << 4, scales
