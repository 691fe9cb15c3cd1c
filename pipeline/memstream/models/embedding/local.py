"""Choosing a local embedder's configuration: the published one, or the plain one that an existing store needs."""

import logging
from functools import cache

from memstream.models.embedding.files import HubUnreachable
from memstream.models.embedding.model_config import ModelConfig, Unsupported
from memstream.models.embedding.onnx import OnnxEmbedder, OnnxModel
from memstream.settings import Settings

logger = logging.getLogger(__name__)

_model = cache(OnnxModel)
_embedder = cache(OnnxEmbedder)


def published_config(settings: Settings) -> ModelConfig | None:
    """None with --embedder-plain, and for the default model, which has none and so starts from any cache offline."""
    if settings.embedder_plain or settings.embedder == Settings.embedder:
        return None
    return _model(settings.embedder, settings.embedder_file).published_config()


def load_embedder(settings: Settings, stored: str | None) -> OnnxEmbedder:
    """`stored` is the identity in the store, its backup or its commands. What was embedded plainly stays so."""
    model = _model(settings.embedder, settings.embedder_file)
    prefixes = settings.embedder_query_prefix, settings.embedder_passage_prefix
    plain = _embedder(model, None, *prefixes)
    try:
        published = _embedder(model, published_config(settings), *prefixes)
        if stored != plain.identity or stored == published.identity:
            return published
    except HubUnreachable as error:
        logger.warning("%s, so its configuration is ignored. Run `memstream download` with a network.", error)
        return plain
    except Unsupported:
        if stored != plain.identity:
            raise
    logger.warning(
        "this store was filled from the ONNX file of %s alone, so it is still read plainly: mean"
        " pooling, %d tokens and none of its own prefixes. Run `memstream store reembed` to use the model as it was"
        " published.",
        settings.embedder,
        ModelConfig.max_tokens,
    )
    return plain
