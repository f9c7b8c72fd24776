"""Write a transformer as an ONNX graph from its published weights, and run it with ONNX Runtime."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eventlens.base.cache import cached_file

NEEDS = ("huggingface_hub", "onnx", "onnxruntime", "safetensors", "tokenizers")
HEADS = 12  # In every network that we use.
_GPU = "CUDAExecutionProvider"


def runtime() -> Any:
    # Its official builds report to Microsoft, unless this is set before they load.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime


def has_gpu() -> bool:
    return _GPU in runtime().get_available_providers()


def start(graph: bytes | Path) -> Any:
    """A session, which several threads may run at once."""
    options = runtime().SessionOptions()
    # Waiting threads would otherwise spin, on cores that pages and detection need.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers = [*([_GPU] if has_gpu() else []), "CPUExecutionProvider"]
    return runtime().InferenceSession(graph, options, providers)


def start_cached(name: str, folder: str, write: Callable[[], bytes]) -> Any:
    """The graph is written once for each revision of the weights, which names their `folder`."""
    return start(cached_file(f"{name}-{Path(folder).name[:12]}.onnx", write))


def open_weights(folder: str) -> Any:
    from safetensors import safe_open

    return safe_open(f"{folder}/model.safetensors", "numpy")


def look_up(table: Any, ids: Sequence[Sequence[int]]) -> np.ndarray:
    """Rows of a `get_slice` of the weights. The rest of the vocabulary stays on disk."""
    distinct, rows = np.unique(ids, return_inverse=True)
    return np.concatenate([table[id : id + 1] for id in distinct.tolist()])[rows]


class Graph:
    """Values are known by name. `graph.Add(a, b)` adds that ONNX operator, and names its result.

    An operand that is no name becomes a constant. With `centres`, the usual input of each linear
    layer by its first name, those layers multiply bytes.
    """

    def __init__(self, weights: Any, centres: dict[str, np.ndarray] | None = None) -> None:
        self.weight: Callable[[str], np.ndarray] = weights.get_tensor
        self.linear_inputs: dict[str, str] = {}
        self._centres = centres or {}
        self._inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def __getattr__(self, operator: str) -> Callable[..., str]:
        return partial(self._add, operator)

    def _add(self, operator: str, *operands: Any, **attributes: Any) -> str:
        from onnx.helper import make_node

        names = [one if isinstance(one, str) else self._constant(one) for one in operands]
        result = f"value{len(self._nodes)}"
        self._nodes.append(make_node(operator, names, [result], **attributes))
        return result

    def _constant(self, value: Any) -> str:
        from onnx.numpy_helper import from_array

        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self._constants.append(from_array(array, f"constant{len(self._constants)}"))
        return str(self._constants[-1].name)

    def input(self, name: str, *shape: int | str) -> str:
        from onnx import TensorProto, helper

        self._inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        return name

    def written(self, *outputs: str) -> bytes:
        from onnx import helper

        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self._nodes, "network", self._inputs, results, self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
        return bytes(model.SerializeToString())

    def norm(self, states: str, name: str, epsilon: float = 1e-6) -> str:
        scale, shift = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.LayerNormalization(states, scale, shift, epsilon=epsilon)

    def linear(self, states: str, *names: str) -> str:
        """The outputs of one layer, or of several side by side."""
        weight = np.concatenate([self.weight(f"{name}.weight") for name in names])
        bias = np.concatenate([self.weight(f"{name}.bias") for name in names])
        self.linear_inputs[names[0]] = states
        if names[0] in self._centres:
            return self._in_bytes(states, weight, bias, self._centres[names[0]])
        return self.Add(self.MatMul(states, weight.T), bias)

    def _in_bytes(
        self, states: str, weight: np.ndarray, bias: np.ndarray, centre: np.ndarray
    ) -> str:
        """With a scale for each token and for each output.

        A few channels are far larger than the rest and would take all the range. Each loses its
        usual value, and the inputs take over half of its weights' size, after SmoothQuant (Xiao et
        al., 2023).
        """
        gain = np.sqrt(np.linalg.norm(weight, axis=0)) + 1e-6
        scaled = weight / gain
        # Seven bits, as processors without VNNI add two products in 16.
        steps = np.abs(scaled).max(axis=1).clip(1e-12) / 63
        levels = (scaled.T / steps).round().astype(np.int8)
        even = self.Mul(self.Sub(states, centre), gain)
        size = self.Add(self.ReduceMax(self.Abs(even), [-1]), 1e-12)
        scale = 1 / 127, np.uint8(128)
        rounded = self.DequantizeLinear(self.QuantizeLinear(self.Div(even, size), *scale), *scale)
        held = self.DequantizeLinear(levels, steps, np.zeros(len(steps), np.int8), axis=1)
        return self.Add(self.Mul(self.MatMul(rounded, held), size), bias + weight @ centre)

    def parts(self, states: str, width: int, count: int) -> list[str]:
        return [self.Slice(states, [n * width], [(n + 1) * width], [-1]) for n in range(count)]

    def attend(self, query_key_value: Sequence[str], width: int, bias: str | None = None) -> str:
        """`bias` is added to the score of each key."""
        query, key, value = (
            self.Transpose(self.Reshape(part, [0, 0, HEADS, width // HEADS]), perm=order)
            for part, order in zip(
                query_key_value, ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]), strict=True
            )
        )
        scores = self.Mul(self.MatMul(query, key), (width // HEADS) ** -0.5)
        if bias:
            scores = self.Add(scores, self.Reshape(bias, [0, 1, 1, -1]))
        mixed = self.Transpose(self.MatMul(self.Softmax(scores), value), perm=[0, 2, 1, 3])
        return self.Reshape(mixed, [0, 0, width])
