"""Asking the model for the facts in some turns, in as many calls as its context makes necessary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from memstream.errors import Unprocessable
from memstream.memory.policy import Policy
from memstream.memory.records import FactRecord, Record, SummaryRecord, TurnRecord
from memstream.models.base import LanguageModel, PromptTooLong
from memstream.models.chat.material import tokens_of
from memstream.stages.facts.extraction.prompt import ExtractedFact, extraction_prompt
from memstream.stages.transcript import shown_text
from memstream.text.passages import excerpt
from memstream.text.pieces import piece_end

Context = tuple[list[TurnRecord], SummaryRecord | None]  # the messages before the new ones, and the summary

_CONTEXT_SHARE = 3  # the context may take a third of a prompt's room from a turn that needs all of it
_LEAD_CHARS = (300, 150, 75)
_LEAST_PIECE_TOKENS = 60


@dataclass
class Asking:
    """One extraction. `due` are the turns that may be cited, and `shown` collects all that the model has seen."""

    model: LanguageModel
    policy: Policy
    due: Sequence[Record]
    projects: Sequence[FactRecord] = ()
    shown: list[Record] = field(default_factory=list)
    continued: set[str] = field(default_factory=set)  # the ids of the projects that the turns carry on

    async def facts_in(self, context: Context, turns: list[TurnRecord]) -> list[ExtractedFact]:
        """Their sources count from 1 in `turns`, however the turns were divided."""
        try:
            return await self._in_one_call(context, turns)
        except PromptTooLong as error:
            if len(turns) > 1:
                return await self._in_halves(context, turns)
            return await self._in_pieces(context, turns[0], error)
        except Unprocessable:
            if len(turns) > 1 or not any(context):
                raise
        return await self.facts_in(([], None), turns)  # a refused text must not fail the turns after it

    async def _in_one_call(self, context: Context, turns: list[TurnRecord]) -> list[ExtractedFact]:
        earlier, summary = context
        prompt = extraction_prompt(summary, earlier, turns, self.policy, self.projects)
        reply = await self.model.ask(replace(prompt, tenant=turns[0].tenant, is_divisible=True))
        self.shown += [*earlier, *turns, *([summary] if summary and summary.text else []), *self.projects]
        self.continued.update(each.id for n, each in enumerate(self.projects, start=1) if n in reply.continues)
        return list(reply.facts)

    async def _in_halves(self, context: Context, turns: list[TurnRecord]) -> list[ExtractedFact]:
        (earlier, summary), middle, found = context, len(turns) // 2, []
        for before, half in (([], turns[:middle]), (turns[:middle], turns[middle:])):
            if any(turn in self.due for turn in half):
                dialogue = [*earlier, *(turn for turn in before if turn.in_dialogue)]
                for each in await self.facts_in((dialogue, summary), half):
                    # A lone turn need not be cited, and a number outside this half must not name a turn of the other.
                    cited = each.sources or [1] * (len(half) == 1)
                    sources = [number + len(before) if 0 < number <= len(half) else 0 for number in cited]
                    found.append(each.model_copy(update={"sources": sources}))
        return found

    async def _in_pieces(self, context: Context, turn: TurnRecord, error: PromptTooLong) -> list[ExtractedFact]:
        found: dict[tuple[str, str, str], ExtractedFact] = {}  # pieces can overlap
        for own, piece in self._pieces(context, turn, error):
            if (own, piece.text) == (context, shown_text(turn)):
                raise error
            for each in await self.facts_in(own, [piece]):
                found[each.type, each.text, each.quote] = each
        return list(found.values())

    def _pieces(self, context: Context, turn: TurnRecord, error: PromptTooLong) -> Iterator[tuple[Context, TurnRecord]]:
        """Each piece of the turn with its context. The turn stays whole if less context makes room for it."""
        text, room, start = shown_text(turn), error.room, 0
        while text[start:].strip():
            rest = _saying(turn, text[start:])
            most = max(room, self._tokens(([], None), rest) + room // _CONTEXT_SHARE)
            choices = _leads(turn, text[:start]) if start else _ever_shorter(context)
            own = next((each for each in choices if self._tokens(each, rest) <= most), ([], None))
            spare = room - self._tokens(own, rest) + _text_tokens(rest.text)
            end, following = piece_end(text, start, _text_tokens, spare)
            if end < len(text) and spare < _LEAST_PIECE_TOKENS:
                raise error
            yield own, _saying(turn, text[start:end])
            start = following

    def _tokens(self, context: Context, turn: TurnRecord) -> int:
        return tokens_of(extraction_prompt(context[1], context[0], [turn], self.policy, self.projects).material)


def _text_tokens(text: str) -> int:
    return tokens_of({"": text})


def _saying(turn: TurnRecord, text: str) -> TurnRecord:
    return turn.model_copy(update={"text": text})


def _ever_shorter(context: Context) -> list[Context]:
    """The last message goes last, since the turn may be an answer to it."""
    earlier, summary = context
    shorter: list[Context] = [(earlier[first:], summary) for first in range(max(len(earlier), 1))]
    cut = ([_saying(last, excerpt(last.text, chars))] for last in earlier[-1:] for chars in _LEAD_CHARS)
    return [*shorter, (earlier[-1:], None), *((each, None) for each in cut)]


def _leads(turn: TurnRecord, before: str) -> list[Context]:
    """A later piece is shown the turn's opening, which says whose text it is, and the words just before it."""
    return [([_saying(turn, excerpt(before, chars))], None) for chars in _LEAD_CHARS]
