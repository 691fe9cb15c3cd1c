"""How a model's authors say to use it, in the configuration files of sentence-transformers."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from memstream.errors import Misconfigured
from memstream.models.embedding.files import ModelFiles

DEFAULT_TOKENS = 256
MAX_TOKENS = 512  # attention's memory grows with the square of this, on every thread that embeds
_MIN_TOKENS = 8

Pooling = Literal["mean", "cls", "last token", "max", "graph"]

# Earlier releases of sentence-transformers write a flag for each mode, and later ones its name.
_POOLINGS: dict[str, Pooling] = {
    "mean": "mean",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean",  # it differs from the mean only in length, and vectors are normalized
    "cls": "cls",
    "cls_token": "cls",
    "lasttoken": "last token",
    "max": "max",
    "max_tokens": "max",
}
_APPLIED_MODULES = ("Transformer", "Pooling", "Normalize")


class Unsupported(Misconfigured):
    """The configuration asks for vectors that cannot be made here."""


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    """The defaults are for a model that publishes no configuration."""

    pooling: Pooling = "mean"  # "graph" if the graph has an output for the whole text
    max_tokens: int = DEFAULT_TOKENS
    lower_case: bool = False
    query_prefix: str = ""
    passage_prefix: str = ""
    pools_prefix: bool = True

    def differences(self) -> list[str]:
        """Lists the non-default settings that change stored vectors. The query prefix changes none."""
        found = {
            f"{self.pooling} pooling": self.pooling != "mean",
            f"{self.max_tokens} tokens": self.max_tokens != DEFAULT_TOKENS,
            "lower case": self.lower_case,
            f"passage prefix {self.passage_prefix!r}": bool(self.passage_prefix),
        }
        return [difference for difference, differs in found.items() if differs]


def read_config(files: ModelFiles, *, graph_pools: bool) -> ModelConfig:
    """Reads the published configuration. A graph that pools includes the later modules, so their files are skipped."""
    try:
        pooling = {} if graph_pools else _pooling_config(files)
        transformer = _read(files, "sentence_bert_config.json") or {}
        general = _read(files, "config_sentence_transformers.json") or {}
        return ModelConfig(
            pooling="graph" if graph_pools else _pooling(files, pooling),
            max_tokens=_max_tokens(files, transformer),
            lower_case=bool(transformer.get("do_lower_case")),
            query_prefix=_prompt(general, "query"),
            passage_prefix=_prompt(general, "document", "passage", "corpus"),
            pools_prefix=bool(pooling.get("include_prompt", True)) or _pooling(files, pooling) == "cls",
        )
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise unsupported(files, f"has a configuration of an unknown form ({error!r})") from None


def unsupported(files: ModelFiles, problem: str) -> Unsupported:
    return Unsupported(
        f"{files.option}: {files.model} {problem}. Export it with a sentence_embedding output, or give"
        " --embedder-plain to ignore its configuration."
    )


def _read(files: ModelFiles, *parts: str) -> Any:
    if not (path := files.optional(*parts)):
        return None
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise Unsupported(f"{files.option}: cannot read {'/'.join(parts)} of {files.model}: {error}") from None


def _pooling_config(files: ModelFiles) -> dict[str, Any]:
    if (modules := _read(files, "modules.json")) is None:
        return _read(files, "1_Pooling", "config.json") or {}
    folders = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
    if others := [kind for kind in folders if kind not in _APPLIED_MODULES]:
        raise unsupported(files, f"has a {others[0]} module, which {files.file} leaves out")
    if "Pooling" not in folders:
        return {}
    if not (config := _read(files, folders["Pooling"], "config.json")):
        raise Unsupported(f"{files.option}: {files.model} lacks the {folders['Pooling']}/config.json of its modules")
    return dict(config)


def _pooling(files: ModelFiles, config: dict[str, Any]) -> Pooling:
    flagged = [key.removeprefix("pooling_mode_") for key in config if key.startswith("pooling_mode_") and config[key]]
    named = config.get("pooling_mode") or flagged or "mean"
    modes = [named] if isinstance(named, str) else named
    if len(modes) > 1 or modes[0] not in _POOLINGS:
        raise unsupported(files, f"pools by {' and '.join(modes)}, not by one of mean, cls, last token or max")
    return _POOLINGS[modes[0]]


def _max_tokens(files: ModelFiles, transformer: dict[str, Any]) -> int:
    limit = transformer.get("max_seq_length")
    if transformer and limit is None:  # later releases of sentence-transformers leave it to the tokenizer
        limit = (_read(files, "tokenizer_config.json") or {}).get("model_max_length")
    if limit is not None and limit < _MIN_TOKENS:
        raise ValueError(f"a limit of {limit} tokens")
    return min(int(limit or DEFAULT_TOKENS), MAX_TOKENS)


def _prompt(general: dict[str, Any], *names: str) -> str:
    prompts = general.get("prompts") or {}
    return next((str(prompts[name]) for name in (*names, general.get("default_prompt_name")) if prompts.get(name)), "")
