"""Converting LoCoMo and LongMemEval files to turns and questions. Questions without usable evidence are left out."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

Row = dict[str, Any]
Converted = Iterator[tuple[list[Row], list[Row]]]  # one user's turns and questions at a time

_LOCOMO_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}  # 5, adversarial, has no answer


def _time(text: str, form: str, place: int = 0) -> str:
    """Returns the session's time plus `place` seconds, which keeps turns in order: both sets date only sessions."""
    return (datetime.strptime(text, form).replace(tzinfo=UTC) + timedelta(seconds=place)).isoformat()


def locomo(samples: list[Row]) -> Converted:
    for sample in samples:
        user, conversation = sample["sample_id"], sample["conversation"]
        sessions = sorted(int(key.split("_")[1]) for key in conversation if re.fullmatch(r"session_\d+", key))
        turns = [
            {
                "event_id": f"{user}/{turn['dia_id']}",
                "user_id": user,
                "session_id": f"{user}/session_{session}",
                "role": "user",
                "name": turn["speaker"],
                "content": turn["text"] + (f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""),
                "timestamp": _time(conversation[f"session_{session}_date_time"], "%I:%M %p on %d %B, %Y", place),
            }
            for session in sessions
            for place, turn in enumerate(conversation[f"session_{session}"])
        ]
        known, questions = {turn["event_id"] for turn in turns}, []
        for qa in sample["qa"]:
            # Some entries hold several ids, a stray colon or a leading zero.
            cited = [f"{user}/D{int(s)}:{int(t)}" for s, t in re.findall(r"D:?(\d+):(\d+)", " ".join(qa["evidence"]))]
            evidence = [event_id for event_id in dict.fromkeys(cited) if event_id in known]
            if evidence and (category := _LOCOMO_CATEGORIES.get(qa["category"])):
                asked = {"user_id": user, "query": qa["question"], "evidence": evidence}
                questions.append(asked | {"category": category, "answer": str(qa["answer"])})
        yield turns, questions


def longmemeval(instances: list[Row]) -> Converted:
    """Each question has a history of its own, so each becomes a user."""
    form = "%Y/%m/%d (%a) %H:%M"
    for instance in instances:
        user, turns, evidence = instance["question_id"], [], []
        sessions = sorted(
            zip(instance["haystack_dates"], instance["haystack_sessions"], strict=True), key=lambda s: s[0]
        )
        for number, (date, session) in enumerate(sessions):  # by number: the published ids give the answer away
            for place, turn in enumerate(session):
                said = {"role": turn["role"], "content": turn["content"], "timestamp": _time(date, form, place)}
                turns.append({"event_id": f"{number}/{place}", "user_id": user, "session_id": str(number)} | said)
                evidence += [f"{number}/{place}"] if turn.get("has_answer") else []
        if evidence and not user.endswith("_abs"):  # those expect the reader to abstain
            asked = {"user_id": user, "query": instance["question"], "evidence": evidence}
            about = {"category": instance["question_type"], "answer": str(instance["answer"])}
            yield turns, [asked | about | {"now": _time(instance["question_date"], form)}]


CONVERTERS: dict[str, Callable[[list[Row]], Converted]] = {"locomo": locomo, "longmemeval": longmemeval}
