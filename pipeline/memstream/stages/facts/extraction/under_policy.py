"""What a tenant's policy makes of a grounded fact. Pure."""

from typing import Any

from memstream.memory.policy import Policy
from memstream.memory.records import FactDraft, TurnRecord
from memstream.memory.values import says_sensitive
from memstream.stages.facts.extraction.prompt import ROOM, ExtractedFact, LabelledFact


def as_shown(turn: TurnRecord) -> TurnRecord:
    """A tool's result is its text, wherever the message had it. An assistant's tool calls are never shown."""
    return turn.model_copy(update={"text": turn.searched_text, "tool_text": ""}) if turn.role == "tool" else turn


def under_policy(fact: FactDraft, extracted: ExtractedFact, policy: Policy) -> FactDraft:
    """Neither an assistant nor a tool can make a rule, set an attribute of the user or speak for the room."""
    labels = policy.labels_among(extracted.labels) if isinstance(extracted, LabelledFact) else ()
    marks: dict[str, Any] = {"labels": labels, "sensitive": says_sensitive(labels)}
    if fact.role:
        type_ = "reference" if fact.type == "rule" else fact.type
        marks |= {"type": type_, "attribute": None, "value": None, "relations": (), "from_other_text": False}
    elif policy.room_facts and fact.subject == ROOM and fact.type != "rule":
        marks["about_room"] = True
    return fact.model_copy(update=marks)
