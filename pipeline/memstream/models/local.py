"""Choosing how a local embedder reads its model: as its authors say, or as an existing store needs."""

import logging
from functools import cache

from memstream.models.files import HubUnreachable
from memstream.models.model_config import ModelConfig, Unsupported
from memstream.models.onnx import OnnxEmbedder, OnnxModel
from memstream.settings import Settings

logger = logging.getLogger(__name__)

_model = cache(OnnxModel)
_embedder = cache(OnnxEmbedder)


def published_config(settings: Settings) -> ModelConfig | None:
    """None if it is to be ignored. The default model has none, and not asking lets it start from any warm cache."""
    if settings.embedder_plain or settings.embedder == Settings.embedder:
        return None
    return _model(settings.embedder, settings.embedder_file).published_config()


def load_embedder(settings: Settings, stored: str | None) -> OnnxEmbedder:
    """`stored` is the identity that the store records. One that was filled by the plain embedder keeps it."""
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
        " published, or give --embedder-plain to keep it so.",
        settings.embedder,
        ModelConfig.max_tokens,
    )
    return plain
