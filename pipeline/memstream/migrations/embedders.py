"""The embedder that formats 1 to 3 meant where none was named.

Their manifests hold an embedder's identity and the name that it was given by, and their commands only the identity.
Format 3 appends to it what a model's configuration or a passage prefix changes.
"""

from dataclasses import replace

from memstream.settings import Settings

FORMER_DEFAULT = "Xenova/all-MiniLM-L6-v2"
_ITS_IDENTITY = "ONNX model afdb6f1a0e45b715"
_ITS_COMMIT = "751bff37182d3f1213fa05d7196b954e230abad9"


def with_former_default(settings: Settings, stored: str | None) -> Settings:
    """Names it if the `stored` identity is of an ONNX file with no name, or if a new store's options describe a model
    that they do not name. It publishes no configuration, so it is read plainly and starts from any cache offline."""
    prefixes = settings.embedder_query_prefix, settings.embedder_passage_prefix
    describes = any((settings.embedder_file, settings.embedder_base_url, settings.embedder_plain, *prefixes))
    is_meant = stored.startswith(("ONNX model", "endpoint model")) if stored else describes
    name = settings.embedder or (FORMER_DEFAULT if is_meant else "")
    if name.partition("@")[0] != FORMER_DEFAULT:
        return settings
    if name == FORMER_DEFAULT and (stored or "").startswith(_ITS_IDENTITY) and not settings.embedder_base_url:
        name = f"{name}@{_ITS_COMMIT}"
    return replace(settings, embedder=name, embedder_plain=True)
