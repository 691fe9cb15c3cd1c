"""Which of a fact's edges hold when it gets other words, with no model to ask. Pure."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby

from memstream.memory.ledger.graph import relations_of
from memstream.memory.records import FactDraft
from memstream.memory.values import Entity, Relation
from memstream.text.english.clauses import is_negative
from memstream.text.terms import fold, terms

_MAX_CHARS = 2000  # comparing two texts takes quadratic time
_MAX_NAME_TOKENS = 8
_NOT_NOW = re.compile(r"\b(?:will|would|was|were|had|did|\w+ed)\b")
_ADVERBS = terms("now still currently really")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # a name there may have a particle joined to it
_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
_SENTENCE_ENDS = frozenset(".!?。")
_PHRASE_ENDS = _SENTENCE_ENDS | frozenset(",;、\uff0c")


def relations_named_in(relations: Iterable[Relation], text: str) -> tuple[Relation, ...]:
    """For a text that says the same as the edges' own: those whose ends it names, with no name that it lacks."""
    said = set(terms(text))
    kept = (_between(each, _as_named(each.subject, said), _as_named(each.object, said)) for each in relations)
    return tuple(dict.fromkeys(filter(None, kept)))


def reworded_relations(fact: FactDraft, text: str) -> tuple[Relation, ...]:
    """The edges of `fact` after a person has changed its text to `text`, and any that the new text plainly states.

    An edge stays if the words that tie its ends do, and it follows a name that was replaced. In doubt it goes.
    """
    relations = (
        relations_named_in(relations_of(fact), fact.text) if max(len(fact.text), len(text)) <= _MAX_CHARS else ()
    )
    names = {end.name for each in relations for end in (each.subject, each.object) if end.name}
    edit = _Edit(_Words(fact.text, names), _Words(text, names), {fold(each.subject.name) for each in relations})
    plain = relations_of(fact.model_copy(update={"text": text, "relations": ()}))
    kept = [*filter(None, map(edit.followed, relations))]
    pairs = {(fold(each.subject.name), fold(each.object.name)) for each in kept}
    return tuple(dict.fromkeys([*kept, *(each for each in plain if ("", fold(each.object.name)) not in pairs)]))


def _as_named(entity: Entity, said: set[str]) -> Entity | None:
    """The entity by its name, or else by the part of its name or the alias that these terms have."""

    def is_said(name: str) -> bool:
        return bool(own := terms(name)) and said.issuperset(own)

    aliases = tuple(filter(is_said, entity.aliases))
    if not entity.name or is_said(entity.name):
        return entity.model_copy(update={"aliases": aliases})
    part = " ".join(filter(is_said, entity.name.split())) if entity.type == "person" else ""
    names = [*filter(None, [part, *aliases])]
    return Entity(name=names[0], type=entity.type, aliases=tuple(names[1:])) if names else None


def _between(relation: Relation, subject: Entity | None, object_: Entity | None) -> Relation | None:
    """The edge with these ends. Its vector goes if a name has changed, since it still tells of the old one."""
    if not subject or not object_:
        return None
    is_same = (subject.name, object_.name) == (relation.subject.name, relation.object.name)
    return Relation(subject=subject, relation=relation.relation, object=object_, packed=relation.packed * is_same)


class _Words:
    """A text's tokens. Each of the given names is one token."""

    def __init__(self, text: str, names: Collection[str]) -> None:
        whole = (
            rf"(?<!{_LETTER}){re.escape(name)}(?!{_LETTER})" if re.match(_LETTER, name) else re.escape(name)
            for name in sorted(names, key=len, reverse=True)
        )
        self.text, self._names = text, {fold(name) for name in names}
        self._found = list(re.finditer("|".join([*whole, rf"{_LETTER}+|\S"]), text, re.IGNORECASE))
        self.tokens = [fold(each[0]) for each in self._found]

    def typed(self, span: range) -> str:
        return self.text[self._found[span[0]].start() : self._found[span[-1]].end()] if span else ""

    def places(self, name: str) -> list[range]:
        return [range(at, at + 1) for at, token in enumerate(self.tokens) if token == fold(name)]

    def around(self, span: range, other: range) -> tuple[str, str]:
        """The words before and after a name, as far as punctuation, the `other` end or another name."""
        stops = [at for at, token in enumerate(self.tokens) if token in _PHRASE_ENDS or token in self._names]
        start = max((at + 1 for at in (*stops, *other) if at < span.start), default=0)
        stop = min((at for at in stops if at >= span.stop), default=len(self.tokens))
        return self.typed(range(start, span.start)), self.typed(range(span.stop, stop))

    def name_in(self, span: range, like: str) -> range | None:
        """The one name among these tokens. Where the old name had a capital, capitals tell it from other words."""

        def may_be_part(at: int) -> bool:
            typed = self._found[at][0]
            if typed[0].isalpha() and like[0].isupper():
                return not typed[0].islower() and bool(terms(typed))
            return typed not in _PHRASE_ENDS

        runs = [list(run) for is_part, run in groupby(span, may_be_part) if is_part]
        found = range(runs[0][0], runs[0][-1] + 1) if len(runs) == 1 and len(runs[0]) <= _MAX_NAME_TOKENS else None
        return found if found and terms(self.typed(found)) else None


class _Edit:
    def __init__(self, old: _Words, new: _Words, subjects: Collection[str]) -> None:
        self._old, self._new, self._said = old, new, set(terms(new.text))
        self._dividers = _SENTENCE_ENDS.union(subjects)
        changes = SequenceMatcher(None, old.tokens, new.tokens, autojunk=False).get_opcodes() if subjects else []
        self._replaced = {range(a, b): range(c, d) for change, a, b, c, d in changes if change == "replace"}

    def followed(self, relation: Relation) -> Relation | None:
        for subject, was, now in self._ends(relation.subject):
            for object_, other_was, other_now in self._ends(relation.object):
                if self._still_tied(relation, (was, other_was), (now, other_now)):
                    return _between(relation, subject, object_)
        return None

    def _ends(self, entity: Entity) -> Iterator[tuple[Entity | None, range, range]]:
        """What an end may have become, with its old and new place. The speaker's place is empty, and comes first."""
        if not entity.name:
            yield entity, range(0), range(0)
        for was in self._old.places(entity.name):
            yield from ((_as_named(entity, self._said), was, now) for now in self._new.places(entity.name))
            if now := self._new.name_in(self._replaced.get(was, range(0)), entity.name):
                aliases = tuple(alias for alias in entity.aliases if self._said.issuperset(terms(alias)))
                yield Entity(name=self._new.typed(now), type=entity.type, aliases=aliases), was, now

    def _still_tied(self, relation: Relation, was: Sequence[range], now: Sequence[range]) -> bool:
        if (was[0].start <= was[1].start) != (now[0].start <= now[1].start) or now[0] == now[1]:
            return False
        (first, last), (new_first, new_last) = (sorted(ends, key=lambda span: span.stop) for ends in (was, now))
        between, new_between = (
            self._old.tokens[first.stop : last.start],
            self._new.tokens[new_first.stop : new_last.start],
        )
        if first and not self._dividers.intersection(new_between) <= set(between):
            return False
        return _says_the_same(relation.relation, self._old.around(last, first), self._new.around(new_last, new_first))


def _says_the_same(verb: str, old: tuple[str, str], new: tuple[str, str]) -> bool:
    """Compares the words before and after the later of an edge's ends, which is where languages put what ties them."""
    if is_negative(old[0]) != is_negative(new[0]) or bool(_NOT_NOW.search(old[0])) != bool(_NOT_NOW.search(new[0])):
        return False
    (before, after), (new_before, new_after) = ([terms(side) for side in each] for each in (old, new))
    if tying := [term for term in before if term in terms(verb.replace("_", " "))]:
        # A new word ahead of the verb changes whose edge it is, or whether it holds: "my son works", "wants to work".
        if not set(tying) <= set(new_before):
            return False
        return set(new_before[: new_before.index(tying[0])]) <= {*before, *_ADVERBS}
    # With no verb to go by, any new word may be a negation. Only what follows the name may be left out.
    return set(before) == set(new_before) and set(new_after) <= set(after) and bool(before or after == new_after)
