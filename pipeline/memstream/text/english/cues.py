"""Patterns and pattern builders that several text modules share."""

import re

CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
PERSON = (
    "wife|husband|partner|spouse|girlfriend|boyfriend|ex|mother|mom|mum|father|dad|parent|sister|brother|son|daughter"
    "|kid|child|children|aunt|uncle|cousin|niece|nephew|grand\\w+|friend|boss|manager|colleague|coworker|neighbou?r"
    "|roommate|flatmate|client|teacher|doctor|dog|cat"
)


def any_case(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


def at_a_word(pattern: str) -> re.Pattern[str]:
    """Compiles a pattern tried only where a word or the text starts, which about halves a long alternation's time."""
    return any_case(rf"(?:^|\b(?=\w))(?:{pattern})")
