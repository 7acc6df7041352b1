"""Exports a sentence-transformers model to int8 ONNX. Needs the `models` extra."""

import logging
import warnings
from pathlib import Path
from typing import Any

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from sentence_transformers import SentenceTransformer

from vecmory_mcp.embedding import files

_INPUTS = ["input_ids", "attention_mask"]


class _Pipeline(torch.nn.Module):  # type: ignore[misc]
    """The whole model, pooling and dense layers included, as one function of its tokens."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        features = {"input_ids": input_ids, "attention_mask": attention_mask}
        return self.model(features)["sentence_embedding"]


def export(name: str, folder: Path) -> int:
    """Write the model and its tokenizer, and return the most tokens that it reads."""
    full_precision = folder / "float32.onnx"
    logging.disable(logging.WARNING)  # advice for the model's authors, not for its users
    try:
        with warnings.catch_warnings(action="ignore"):
            model = SentenceTransformer(name, device="cpu", token=False)
            sample = model.tokenizer(["A sentence to trace the model with."], return_tensors="pt")
            torch.onnx.export(
                _Pipeline(model).eval(),
                tuple(sample[given] for given in _INPUTS),
                str(full_precision),
                input_names=_INPUTS,
                dynamic_axes={given: {1: "tokens"} for given in _INPUTS},
                dynamo=False,
            )
            quantize_dynamic(
                full_precision, folder / files.ONNX, per_channel=True, reduce_range=True,
                weight_type=QuantType.QInt8,
            )  # fmt: skip
    finally:
        logging.disable(logging.NOTSET)
    model.tokenizer.backend_tokenizer.save(str(folder / files.TOKENIZER))
    return min(int(model.max_seq_length), 512)
