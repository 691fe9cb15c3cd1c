"""The verdict on a command, and the fold to what is current."""

from hypothesis import given
from hypothesis import strategies as st

from memstream.memory.ids import owner_of
from memstream.memory.ledger.fold import fold
from memstream.memory.ledger.judge import Judge
from memstream.memory.messages import Command
from memstream.memory.records import FactDraft
from support.records import at, position, record, ref

OWNER = owner_of("default", "u")


def version(number, text, year, **fields):
    op = "add" if number == 1 else "update"
    return record(
        number, text, **{"kind": "fact", "id": "m", "version": number, "op": op, "timestamp": at(year)} | fields
    )


def evidence(number, year):
    return record(100 + year, kind="evidence", id="m", version=number, timestamp=at(year))


def current(records, as_of=None):
    span = fold(records)["m"].current(at(2030), as_of)
    return span and span.version.text


def command(*covers, reads=None, drafts=()):
    fields = {"id": "c", "tenant": "default", "user_id": "u", "actor": "resolver"}
    return Command(**fields, covers=[ref(event_id) for event_id in covers], reads=reads or {}, drafts=drafts)


def outcomes(*commands):
    judge = Judge(OWNER, [])
    return [judge.apply(each, position(offset)).outcome for offset, each in enumerate(commands)]


def test_the_first_command_to_cover_a_turn_wins():
    assert outcomes(command("a", "b"), command("b"), command("b", "c"), command("c")) == [
        "applied",
        "skipped",
        "stale",
        "applied",
    ]


def test_a_command_is_stale_if_a_memory_that_it_read_has_moved_on():
    second = FactDraft(kind="fact", id="m", version=2, op="update", actor="resolver", timestamp=at(2025))
    updates = [command(event_id, reads={"m": 1}, drafts=[second]) for event_id in "ab"]
    assert outcomes(*updates, command("b", reads={"m": 2})) == ["applied", "stale", "applied"]


def test_records_are_stamped_from_their_commands_position_alone():
    once, again = (Judge(OWNER, []).apply(command("a"), position(7)) for _ in range(2))
    assert once == again
    assert (once.records[0].seq, once.records[0].recorded_at, once.records[0].origin) == (7168, at(2025), position(7))


@given(st.permutations([2019, 2021, 2023, 2025]))
def test_the_order_of_arrival_does_not_change_what_was_true_when(years):
    records = [version(number, str(year), year) for number, year in enumerate(years, start=1)]
    assert [current(records, at(year)) for year in (2018, 2020, 2022, 2024)] == [None, "2019", "2021", "2023"]
    assert current(records) == "2025"


def test_a_late_statement_does_not_displace_one_that_was_repeated_since():
    records = [version(1, "Oslo", 2020), evidence(1, 2025), version(2, "Rome", 2022)]
    assert [current(records, as_of) for as_of in (at(2021), at(2023), None)] == ["Oslo", "Rome", "Oslo"]


def test_news_of_last_week_outranks_what_was_said_yesterday():
    news = version(2, "Busan", 2025, timestamp=at(2025, 3, 14), valid_from=at(2025, 3, 3))
    assert current([version(1, "Oslo", 2025, timestamp=at(2025, 3, 13)), news]) == "Busan"


def test_a_recollection_takes_its_place_in_the_past():
    records = [version(1, "Oslo", 2024), version(2, "Rome", 2025, valid_from=at(2009))]
    assert (current(records), current(records, at(2010))) == ("Oslo", "Rome")


def test_a_retracted_fact_is_still_true_of_its_time():
    records = [version(1, "a Volvo", 2020), version(2, "sold", 2024, op="delete")]
    assert (current(records), current(records, at(2022))) == (None, "a Volvo")
