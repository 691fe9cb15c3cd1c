"""Taking a model's reasoning out of its answer. Its guesses were never said to the user."""

import re

_CODE = r"```.*?(?:```|\Z)|`[^`\n]*+`"
_OPENING = r"<(?P<tag>think|thinking)>|<details\s[^<>]{0,300}?(?<=\s)type=[\"']?reasoning\b[^<>]{0,300}>"
# Some chat templates put the opening tag in the prompt, so the answer has only the closing one.
_LONE_CLOSING = r"(?P<closing>^[ \t]*+</think(?:ing)?>[ \t]*+\r?$)"
_MARK = re.compile(rf"(?P<code>{_CODE})|{_OPENING}|{_LONE_CLOSING}", re.DOTALL | re.MULTILINE | re.IGNORECASE)


def without_reasoning(text: str) -> str:
    """A block that is never closed counts only at the start, where an answer that was cut short has it."""
    if "<" not in text:
        return text
    kept: list[str] = []
    start, at, unclosed = 0, 0, set[str]()
    while found := _MARK.search(text, at):
        at, tag = found.end(), (found["tag"] or "details").lower()
        if found["closing"]:
            kept, start = [], at
        elif found["code"] or tag in unclosed:
            continue
        elif closing := re.compile(f"</{tag}>", re.IGNORECASE).search(text, at):
            kept.append(text[start : found.start()])
            start = at = closing.end()
        elif "".join([*kept, text[start : found.start()]]).strip():
            unclosed.add(tag)
        else:
            return ""
    return "".join([*kept, text[start:]]).strip() if start else text
