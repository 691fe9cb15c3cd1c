"""Recognizing Memstream's own context block when it comes back inside a turn.

Storing the block would duplicate the memories that it quotes, and restore those that were deleted since.
"""

import re

OPEN, CLOSE = "<memory>", "</memory>"
CONTINUED = "  | "  # opens each further line of an entry
CUT = "(The list is cut: {} more did not fit.)"
HEADINGS = {
    "profile": "Profile",
    "rule": "Rules",
    "block": "Working memory",
    "project": "Project",
    "fact": "Facts",
    "reflection": "Insights",
    "summary": "Summaries",
    "turn": "Conversation",
}

_HEADING = rf"(?:{'|'.join(HEADINGS.values())})(?: on \w{{3}} \d{{4}}-\d\d-\d\d)?:"
_CUT = re.escape(CUT).replace(r"\{\}", r"\d+")
_GAP = r"(?:[\s>]|\\[nr]){0,20}"  # a chat client may flatten it, quote it or wrap it in JSON
# Stored text has no "<" inside a block, so the first one ends it.
_WHOLE = re.compile(rf"{OPEN}{_GAP}{_HEADING}{_GAP}\[\d+\] [^<]*+<\\?/memory>")
_PROFILE = r"Profile:\r?\n\[1\] [^\n:]{1,140}: "
# A block that is cut off or has lost its tags. A user's own list under "Facts:" has no date after its number.
_LINES = re.compile(
    rf"(?:{OPEN}\s{{0,4}}(?={_HEADING})|^(?={_HEADING}\r?\n\[\d+\] \d{{4}}-\d\d-\d\d |Conversation on |{_PROFILE}))"
    rf"(?:{_HEADING}\r?\n(?:(?:\[\d+\] |{re.escape(CONTINUED)})[^\n]*+(?:\n|\Z))++)++"
    rf"(?:{_CUT}\s{{0,4}})?(?:{CLOSE})?",
    re.MULTILINE,
)
_ENTRY = re.compile(r"\[(\d+)\] (.*)")


def entries(block: str) -> list[tuple[int, str, str]]:
    """Each entry of a block that Memstream wrote: its number, its heading and its text, without the escapes.

    A note that closes the block is added to the last entry's heading.
    """
    found, heading = list[tuple[int, str, str]](), ""
    for lines in re.split(rf"\n(?!{re.escape(CONTINUED)})", block)[1:-1]:
        first, *rest = lines.replace("&lt;", "<").split(f"\n{CONTINUED}")
        if entry := _ENTRY.match(first):
            found.append((int(entry[1]), heading, "\n".join([entry[2], *rest])))
        elif first.endswith(":"):
            heading = first.removesuffix(":")
        elif found:
            found[-1] = found[-1][0], f"{heading} {first}", found[-1][2]
    return found


def without_echoes(text: str) -> str:
    if "] " not in text:
        return text
    rest = _LINES.sub("", _WHOLE.sub("", text))
    return text if rest == text else rest.strip()
