"""BERT, XLM-RoBERTa and ModernBERT as int8 ONNX graphs, from their weights and the `config.json` of transformers.

A graph takes one text: its tokens' rows of the vocabulary, and their positions. It returns a vector for each of
the first `kept_tokens`. CLS pooling needs one, which saves most of the last layer.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from memstream.models.embedding.model_config import MAX_TOKENS

Config = dict[str, Any]
Tensors = Callable[[str], NDArray[np.float32]]

_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators
_LARGEST_WEIGHT = 63  # with all 8 bits, sums saturate on processors that lack VNNI
_ACTIVATIONS = {"gelu": ("Gelu", {}), "silu": ("QuickGelu", {"alpha": 1.0})}


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, tensor: Tensors) -> None:
        self.tensor = tensor
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | NDArray[Any], domain: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"n{len(self.nodes)}"], domain=domain, **attributes))
        return str(self.nodes[-1].output[0])

    def linear(self, x: str, weight: NDArray[np.float32], bias: NDArray[np.float32] | None = None) -> str:
        scale = np.maximum(np.abs(weight).max(axis=1), np.float32(1e-12)) / _LARGEST_WEIGHT
        rounded = np.rint(weight.T / scale).astype(np.int8)
        return self.add("DynamicQuantizeMatMul", x, rounded, scale, "", "" if bias is None else bias, domain=_RUNTIME)

    def linear_by_token(self, x: str, weight: NDArray[np.float32], bias: NDArray[np.float32] | None = None) -> str:
        """For an input in which a few tokens have values far above the rest. ONNX Runtime rounds a whole text by one
        scale, which would leave the other tokens a few bits, so each is first divided by its own largest value."""
        largest = self.add("Max", self.add("ReduceMax", self.add("Abs", x), axes=[-1]), np.array([1e-9], np.float32))
        product = self.add("Mul", self.linear(self.add("Div", x, largest), weight), largest)
        return product if bias is None else self.add("Add", product, bias)

    def kept(self, x: str) -> str:
        return self.add("Slice", x, np.array([0]), "kept_tokens", np.array([1]))

    def activation(self, x: str, name: str) -> str:
        if name not in _ACTIVATIONS:
            raise ValueError(f"its activation is {name}")
        operator, attributes = _ACTIVATIONS[name]
        return self.add(operator, x, domain=_RUNTIME, **attributes)

    def _constant(self, value: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), f"c{len(self.constants)}"))
        return str(self.constants[-1].name)


def _bert(graph: _Graph, config: Config) -> str:
    if (kind := config.get("position_embedding_type", "absolute")) != "absolute":
        raise ValueError(f"its positions are {kind}")

    def parameters(name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        return graph.tensor(f"{name}.weight"), graph.tensor(f"{name}.bias")

    def linear(x: str, name: str) -> str:
        return graph.linear(x, *parameters(name))

    def norm_of_sum(x: str, y: str, name: str) -> str:
        epsilon = float(config["layer_norm_eps"])
        return graph.add("LayerNormalization", graph.add("Add", x, y), *parameters(name), epsilon=epsilon)

    first = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
    positions = graph.tensor("embeddings.position_embeddings.weight")[first : first + MAX_TOKENS]
    positions += graph.tensor("embeddings.token_type_embeddings.weight")[0]
    x = norm_of_sum("inputs_embeds", graph.add("Gather", positions, "position_ids"), "embeddings.LayerNorm")
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        key, value = (linear(x, f"{layer}.attention.self.{part}") for part in ("key", "value"))
        if number == config["num_hidden_layers"] - 1:
            x = graph.kept(x)
        parts = linear(x, f"{layer}.attention.self.query"), key, value
        attended = graph.add("MultiHeadAttention", *parts, domain=_RUNTIME, num_heads=config["num_attention_heads"])
        x = norm_of_sum(linear(attended, f"{layer}.attention.output.dense"), x, f"{layer}.attention.output.LayerNorm")
        inner = graph.activation(
            graph.linear_by_token(x, *parameters(f"{layer}.intermediate.dense")), config["hidden_act"]
        )
        x = norm_of_sum(linear(inner, f"{layer}.output.dense"), x, f"{layer}.output.LayerNorm")
    return x


def _modern_bert(graph: _Graph, config: Config) -> str:
    if biases := [name for name in ("attention_bias", "mlp_bias", "norm_bias") if config.get(name)]:
        raise ValueError(f"it sets {biases[0]}")
    heads = config["num_attention_heads"]
    head_size = config["hidden_size"] // heads

    def weight(name: str) -> NDArray[np.float32]:
        return graph.tensor(f"{name}.weight")

    def norm(x: str, name: str) -> str:
        return graph.add("LayerNormalization", x, weight(name), epsilon=float(config["norm_eps"]))

    def rotated(x: str, theta: float) -> str:
        angles = np.outer(np.arange(MAX_TOKENS), float(theta) ** (-np.arange(0, head_size, 2) / head_size))
        tables = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)
        return graph.add("RotaryEmbedding", x, "position_ids", *tables, domain=_RUNTIME)

    rows, columns = (graph.add("Unsqueeze", "position_ids", np.array(axes)) for axes in ([1, 3], [1, 2]))
    distances = graph.add("Abs", graph.add("Sub", rows, columns))
    is_far = graph.add("Greater", distances, np.array([config["local_attention"] // 2]))
    local_mask = graph.add("Where", is_far, np.array([-1e9], np.float32), np.array([0], np.float32))

    x = norm("inputs_embeds", "embeddings.norm")
    for number in range(config["num_hidden_layers"]):
        layer, is_global = f"layers.{number}", number % config["global_attn_every_n_layers"] == 0
        theta = config["global_rope_theta" if is_global else "local_rope_theta"]
        normed = norm(x, f"{layer}.attn_norm") if number else x
        query, key, value = (graph.linear(normed, part) for part in np.split(weight(f"{layer}.attn.Wqkv"), 3))
        parts = rotated(query, theta), rotated(key, theta), value, "", "", "" if is_global else local_mask
        attended = graph.add("MultiHeadAttention", *parts, domain=_RUNTIME, num_heads=heads)
        if number == config["num_hidden_layers"] - 1:
            x, attended = graph.kept(x), graph.kept(attended)
        x = graph.add("Add", x, graph.linear(attended, weight(f"{layer}.attn.Wo")))
        normed = norm(x, f"{layer}.mlp_norm")
        inner, gate = (graph.linear(normed, part) for part in np.split(weight(f"{layer}.mlp.Wi"), 2))
        gated = graph.add("Mul", graph.activation(inner, config["hidden_activation"]), gate)
        x = graph.add("Add", x, graph.linear_by_token(gated, weight(f"{layer}.mlp.Wo")))
    return norm(x, "final_norm")


_ENCODERS = {"bert": _bert, "xlm-roberta": _bert, "modernbert": _modern_bert}


def build(config: Config, tensor: Tensors) -> bytes:
    """Raises KeyError for a missing tensor or setting, and ValueError for a variant that is not built here."""
    if config["model_type"] not in _ENCODERS:
        raise ValueError(f"it is a {config['model_type']} model")
    graph = _Graph(tensor)
    output, width = _ENCODERS[config["model_type"]](graph, config), config["hidden_size"]
    inputs = [
        helper.make_tensor_value_info("inputs_embeds", TensorProto.FLOAT, [1, "tokens", width]),
        helper.make_tensor_value_info("position_ids", TensorProto.INT64, [1, "tokens"]),
        helper.make_tensor_value_info("kept_tokens", TensorProto.INT64, [1]),
    ]
    outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, "kept", width])]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)],
        ir_version=8,
    )
    return bytes(model.SerializeToString())
