"""The scores of a fact evaluation, as data and as text."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from memstream.evaluation.fact_scoring import LIMITS, Fault, TurnScore, over_the_limit, totals
from memstream.evaluation.report import aligned

_FAULTS = {"missed": "facts missed", "invented": "facts invented", "changes_missed": "changes missed"}
_ADVICE = {
    "default": "This model is good enough. Leave --strict-facts off.",
    "strict": "This model is good enough with --strict-facts. Switch it on.",
    "neither": "This model is not good enough, with or without --strict-facts.",
}


def summarize(turn_scores: Sequence[TurnScore]) -> dict[str, Any]:
    def by(group: str) -> dict[str, dict[str, int]]:
        groups = defaultdict(list)
        for scored in turn_scores:
            groups[_place(scored)[group]].append(scored)
        return {name: totals(groups[name]) for name in sorted(groups)}

    return totals(turn_scores) | {
        "over_the_limit": over_the_limit(totals(turn_scores)),
        "by_language": by("language"),
        "by_kind": by("kind"),
        "mistakes": [_place(scored) | asdict(mistake) for scored in turn_scores for mistake in scored.mistakes],
        "unusable_turns": [_place(scored) | {"why": scored.failure} for scored in turn_scores if scored.failure],
    }


def _place(scored: TurnScore) -> dict[str, Any]:
    case, turn = scored.case, scored.turn
    groups = {"language": case.language or "unstated", "kind": turn.kind or case.kind or "unstated"}
    return {"line": case.line, "turn": scored.number, **groups, "said": turn.content}


def describe(report: dict[str, Any], safe: Callable[[str], str]) -> str:
    """Returns the report as text, with the advice last to stay in view. `safe` sanitizes a user's or model's text."""
    scores, cost, added = report["settings"], report["cost"], report["added_cost_of_strict"]
    lines = list(_mistakes(scores, safe))
    for group in ("language", "kind"):
        rows = [[f"By {group}", *(f"{setting}:" if n == 0 else "" for setting in scores for n in range(len(LIMITS)))]]
        rows.append(["", *["missed", "invented", "changes"] * len(scores)])
        for name in scores["default"][f"by_{group}"]:
            shares = (_share(score[f"by_{group}"][name], fault) for score in scores.values() for fault in LIMITS)
            rows.append([safe(name), *shares])
        lines += [*map(str.rstrip, aligned(rows)), ""]
    rows = [["", *scores, "limit"]]
    for fault, (_, percent) in LIMITS.items():
        rows.append([_FAULTS[fault], *(_share(score, fault) for score in scores.values()), f"{percent}%"])
    for label, count in (("changes not tested", "changes_untested"), ("turns with no usable reply", "unusable")):
        rows.append([label, *(f"{score[count]:,}" for score in scores.values())])
    rows.append(["good enough", *("no" if score["over_the_limit"] else "yes" for score in scores.values())])
    lines += [
        f"{report['model']} on {scores['default']['turns']:,} user turns in {report['conversations']:,} conversations.",
        *aligned(rows),
        "",
        f"One setting costs {_cost(cost)}. The median call took {cost['median_call_seconds']:,} s.",
        f"Scoring the strict one as well added {_cost(added)}.",
        "",
        report["rule"],
        _ADVICE[report["advice"]],
    ]
    return "\n".join(lines)


def _mistakes(scores: dict[str, Any], safe: Callable[[str], str]) -> Iterator[str]:
    """Yields the mistakes, grouped by turn. One that both settings make is listed once."""
    turns: defaultdict[tuple[int, int, str], dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for setting, score in scores.items():
        for each in [*score["unusable_turns"], *score["mistakes"]]:
            what = f"no usable reply: {each['why']}"
            if fault := each.get("fault"):
                what = f"{fault.replace('changes_', 'change ')}: {safe(each['fact'])} ({each['why']})"
            turns[each["line"], each["turn"], each["said"]][what][setting] = None
    for (line, turn, said), found in sorted(turns.items()):
        yield f"Line {line}, turn {turn}: {safe(said)}"
        yield from (f"  {'both' if len(under) > 1 else next(iter(under)):8}{what}" for what, under in found.items())
    if turns:
        yield ""


def _share(counts: dict[str, int], fault: Fault) -> str:
    return f"{counts[fault]:,} of {counts[LIMITS[fault][0]]:,}"


def _cost(cost: dict[str, float]) -> str:
    tokens = f"{cost['input_tokens']:,} tokens in and {cost['output_tokens']:,} out"
    return f"{cost['calls']:,} calls, {tokens}, in {cost['seconds']:,} s"
