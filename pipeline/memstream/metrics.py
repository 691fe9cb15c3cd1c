"""Every metric. Labels come from fixed sets: never text, never a user id."""

from prometheus_client import Counter, Gauge, Histogram

INGEST_TO_AVAILABLE = Histogram(
    "memstream_ingest_to_available_seconds",
    "From the log appending a turn to this replica learning that it is searchable (turn) or resolved (fact).",
    ["lane"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, 7200),
)
SEARCH = Histogram(
    "memstream_search_seconds",
    "Time to answer a search, embedding the query included.",
    buckets=(0.001, 0.0025, 0.005, 0.0075, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
)
CACHE_LOOKUPS = Counter("memstream_cache_lookups_total", "Searches, by where they found their user.", ["result"])
CACHE_BYTES = Gauge("memstream_cache_bytes", "Estimated size of the cached working sets.")
RETRIES = Counter("memstream_retries_total", "Failed attempts that a stage will make again.", ["stage"])
STALLED = Gauge("memstream_stalled_batches", "Batches that are waiting out a failure right now.", ["stage"])
DEAD_LETTERS = Counter("memstream_dead_letters_total", "Messages that a stage gave up on.", ["stage"])
MODEL_CALLS = Counter("memstream_model_calls_total", "Requests to a model endpoint.", ["purpose"])
MODEL_ERRORS = Counter("memstream_model_errors_total", "Requests that failed or were of no use.", ["purpose", "cause"])
GUARD_REFUSALS = Counter("memstream_guard_refusals_total", "A model's proposals that code overruled.", ["guard"])

for _lane in ("turn", "fact"):
    INGEST_TO_AVAILABLE.labels(_lane)
