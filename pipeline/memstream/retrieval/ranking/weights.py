"""The weights in `weights.json`. `benchmarks/fit_weights.py` fits all but those under `set`."""

from collections.abc import Mapping
from importlib.resources import files

import orjson

_FILE = orjson.loads((files("memstream.retrieval.ranking") / "weights.json").read_bytes())
WEIGHTS: Mapping[str, float] = _FILE["fitted"] | _FILE["set"]
CONVERSATION: Mapping[str, float] = _FILE["conversation"]
RELEVANCE: Mapping[str, Mapping[str, float]] = _FILE["relevance"]
