"""Choosing a local embedder's version and configuration: the published one, or the plain one that a store needs."""

import logging
from functools import cache
from pathlib import Path

from memstream.errors import Misconfigured
from memstream.models.embedding.files import WEIGHTS_FILE, HubUnreachable, split_revision
from memstream.models.embedding.model_config import ModelConfig, Unsupported
from memstream.models.embedding.onnx import OnnxEmbedder, OnnxModel
from memstream.settings import DEFAULT_EMBEDDER, Settings

logger = logging.getLogger(__name__)

_model = cache(OnnxModel)
_embedder = cache(OnnxEmbedder)


def _load_model(settings: Settings, stored: str | None) -> OnnxModel:
    """A cache or a mirror may lack the commit of a store or of the default, and have the same weights under its latest.
    If they differ, the store refuses their identity."""
    name, file = settings.embedder or DEFAULT_EMBEDDER, settings.embedder_file
    if name in (DEFAULT_EMBEDDER, split_revision(DEFAULT_EMBEDDER)[0]) and not Path(name).is_dir():
        name, file = DEFAULT_EMBEDDER, file or WEIGHTS_FILE
    try:
        return _model(name, file)
    except Misconfigured as error:
        model, revision = split_revision(name)
        if not revision or not (stored or name == DEFAULT_EMBEDDER):
            raise
        try:
            latest = _model(model, file)
        except Misconfigured:
            raise error from None
        logger.warning("%s is not to be had, so commit %s is used", name, latest.files.commit)
        return latest


def published_config(settings: Settings) -> ModelConfig | None:
    """None with --embedder-plain."""
    return None if settings.embedder_plain else _load_model(settings, None).published_config()


def load_embedder(settings: Settings, stored: str | None) -> OnnxEmbedder:
    """`stored` is the identity in the store, its backup or its commands. What was embedded plainly stays so."""
    model = _load_model(settings, stored)
    prefixes = settings.embedder_query_prefix, settings.embedder_passage_prefix
    plain = _embedder(model, None, *prefixes)
    try:
        published = plain if settings.embedder_plain else _embedder(model, model.published_config(), *prefixes)
        if stored != plain.identity or stored == published.identity:
            return published
    except HubUnreachable as error:
        if model.files.are_weights and stored != plain.identity:
            raise HubUnreachable(f"{error}. Run `memstream download` with a network.") from None
        logger.warning("%s, so its configuration is ignored. Run `memstream download` with a network.", error)
        return plain
    except Unsupported:
        if stored != plain.identity:
            raise
    logger.warning(
        "this store was filled without the configuration of %s, so it is still read plainly: mean pooling, %d tokens"
        " and none of its own prefixes. Run `memstream store reembed` with that --embedder to use the model as it was"
        " published.",
        model.files.model,
        ModelConfig.max_tokens,
    )
    return plain
