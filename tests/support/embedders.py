"""The default embedder, and the English one that earlier stores keep."""

import numpy as np
import pytest

from memstream.models.embedding.languages import Languages

ENGLISH = {"embedder": "Xenova/all-MiniLM-L6-v2", "embedder_file": "onnx/model_quantized.onnx"}
with_each_embedder = pytest.mark.parametrize("embedder", [{}, ENGLISH], ids=["multilingual", "english"])

# For vectors of two dimensions, whose cosine is then their likeness.
PLAIN = Languages(means=np.zeros((1, 2), np.float32), unrelated=0, unknown=np.zeros((0, 2), np.float32))
