"""The marks with which ChatGPT points to its sources, such as 【4:0†file.pdf】. They are not part of what was said."""

import re

# The number and the dagger tell a mark from the same brackets in Chinese or Japanese text.
_MARK = r"【\d{1,9}(?::\d{1,9})?†[^【】\n]{0,500}】"
_MARKS = re.compile(rf"(?P<space> ?)(?:{_MARK})+(?=(?P<word>\w?))")


def without_citation_marks(text: str) -> str:
    """Removes each mark and the space before it, unless removing the space would join two words."""
    return _MARKS.sub(lambda found: found["space"] if found["word"] else "", text)
