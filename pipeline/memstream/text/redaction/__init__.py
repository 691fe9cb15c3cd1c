"""Taking credentials and card numbers out of text. Redacting twice gives the same as once.

Secrets are recognized by their form or by the words that introduce them, so a bare password is not found.
"""

from memstream.text.redaction.kinds import KINDS, UNREDACTED, kinds_named, unredacted
from memstream.text.redaction.markers import REDACTED
from memstream.text.redaction.retries import fully_redacted
from memstream.text.redaction.rules import redact, redact_json

__all__ = [
    "KINDS",
    "REDACTED",
    "UNREDACTED",
    "fully_redacted",
    "kinds_named",
    "redact",
    "redact_json",
    "unredacted",
]
