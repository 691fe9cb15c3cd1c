"""Any order of adds, edits, reverts, erasures, redeliveries and restarts agrees with a simple model of the ledger."""

import asyncio
import tempfile
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from memstream.api import calls, schema
from memstream.api.service.base import open_service
from memstream.api.service.facts import editing
from memstream.api.service.privacy import erasure
from memstream.errors import Conflict
from memstream.log.base import Outgoing
from memstream.log.topics import CHANGES, COMMANDS, TURNS
from memstream.memory.input.turns import Turn
from memstream.recovery.replay import replay
from memstream.runtime.node import run_node
from memstream.settings import Settings
from memstream.stages.commit import committer
from memstream.store.manifest import read_manifest
from support.remains import in_store
from support.timing import timing

USERS = st.sampled_from(["u", "v"])
PICK = st.integers(0, 100)


class User:
    """Each turn says where they live, so their home is what the latest turn that is left says."""

    def __init__(self):
        self.turns = {}  # event id → its text and session, in the order said
        self.notes = {}  # memory id → each version's text, or None for a retraction

    def facts(self):
        home = [turn["text"] for turn in self.turns.values()][-1:]
        return sorted([*home, *(versions[-1] for versions in self.notes.values() if versions[-1])])


def pick(things, number):
    return list(things)[number % len(things)]


class Ledger(RuleBasedStateMachine):
    def __init__(self, where):
        super().__init__()
        self.folder, self.loop = tempfile.TemporaryDirectory(), asyncio.Runner()
        self.settings = Settings(**where | {"data": Path(self.folder.name), "summary_delay": 0})
        self.users, self.words, self.erased = {"u": User(), "v": User()}, 0, set()
        self.said = {}  # (user, event id) → every word that it has had
        self.loop.run(self.start())

    async def start(self):
        ready, self.stopping = asyncio.Future(), asyncio.Event()

        async def serve():
            async with AsyncExitStack() as stack:
                node = await stack.enter_async_context(run_node(self.settings))
                ready.set_result(await stack.enter_async_context(open_service(node)))
                await self.stopping.wait()

        self.task = asyncio.create_task(serve())
        await asyncio.wait([self.task, ready], return_when=asyncio.FIRST_COMPLETED)
        self.service = (ready if ready.done() else self.task).result()

    async def stop(self):
        self.stopping.set()
        await self.task

    def teardown(self):
        self.loop.run(self.stop())
        self.loop.close()
        self.folder.cleanup()

    def word(self):
        self.words += 1
        return f"Qx{self.words}z"

    def send(self, **fields):
        time = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=self.words)
        assert self.loop.run(
            calls.publish(self.service, schema.Publish(turns=[Turn(**fields, timestamp=time)], wait="resolved"))
        ).reached

    def forget(self, user, event_ids):
        for event_id in list(event_ids):
            del self.users[user].turns[event_id]
            self.erased.update(self.said.pop((user, event_id)))

    def having(self, part):
        return [(name, key) for name, user in self.users.items() for key in getattr(user, part)]

    @rule(user=USERS, session=st.sampled_from("ab"))
    def say(self, user, session):
        word, event_id = self.word(), f"e{self.words}"
        self.send(user_id=user, event_id=event_id, session_id=session, speaker_id="p", content=f"I work at {word}.")
        self.users[user].turns[event_id] = {"text": f"I work at {word}.", "session": session}
        self.said[user, event_id] = [word]

    @precondition(lambda self: self.having("turns"))
    @rule(which=PICK)
    def edit_a_turn(self, which):
        (user, event_id), word = pick(self.having("turns"), which), self.word()
        self.send(user_id=user, event_id=event_id, op="edit", content=f"I work at {word}.")
        self.users[user].turns[event_id]["text"] = f"I work at {word}."
        self.said[user, event_id].append(word)

    @precondition(lambda self: self.having("turns"))
    @rule(which=PICK)
    def delete_a_turn(self, which):
        user, event_id = pick(self.having("turns"), which)
        self.send(user_id=user, event_id=event_id, op="delete")
        self.forget(user, [event_id])

    @rule(user=USERS)
    def add(self, user):
        memory = self.loop.run(calls.add_memory(self.service, schema.NewMemory(user_id=user, text=self.word())))
        self.users[user].notes[memory.id] = [memory.text]

    @precondition(lambda self: self.having("notes"))
    @rule(which=PICK, stale=st.booleans())
    def edit(self, which, stale):
        user, id = pick(self.having("notes"), which)
        versions, text = self.users[user].notes[id], self.word()
        request = schema.EditMemory(user_id=user, id=id, text=text, version=len(versions) + stale)
        if stale or versions[-1] is None:
            with pytest.raises(Conflict):
                self.loop.run(editing.edit_memory(self.service, request))
        else:
            self.loop.run(editing.edit_memory(self.service, request))
            versions.append(text)

    @precondition(lambda self: self.having("notes"))
    @rule(which=PICK, version=st.none() | PICK)
    def retract_or_revert(self, which, version):
        user, id = pick(self.having("notes"), which)
        versions = self.users[user].notes[id]
        if version is None:
            self.loop.run(editing.retract_memory(self.service, schema.RetractMemory(user_id=user, id=id)))
            versions += [None] if versions[-1] else []
        else:
            request = schema.RevertMemory(user_id=user, id=id, version=version % len(versions) + 1)
            self.loop.run(editing.revert_memory(self.service, request))
            versions.append(pick(versions, version))

    @rule(user=USERS, scope=st.sampled_from(["user", "a", "b", "speaker", "memory"]))
    def erase(self, user, scope):
        own = self.users[user]
        if scope == "speaker":
            self.loop.run(erasure.erase_speaker(self.service, schema.Speaker(speaker="p")))
            for name, each in self.users.items():
                self.forget(name, each.turns)
        elif scope in "ab":
            self.loop.run(erasure.erase_session(self.service, schema.Session(user_id=user, session_id=scope)))
            self.forget(user, (id for id, turn in own.turns.items() if turn["session"] == scope))
        elif scope == "user":
            self.loop.run(erasure.erase_user(self.service, schema.User(user_id=user)))
            self.forget(user, own.turns)
            self.erased.update(text for versions in own.notes.values() for text in versions if text)
            own.notes.clear()
        elif own.notes:
            id = next(iter(own.notes))
            self.loop.run(erasure.erase_memory(self.service, schema.ById(user_id=user, id=id)))
            self.erased.update(filter(None, own.notes.pop(id)))

    async def kept(self, topic):
        log = self.service.node.log
        return [message async for message in log.read(topic, *await log.bounds(topic)) if not message.erased]

    @rule(topic=st.sampled_from([TURNS, CHANGES]), since=PICK)
    def redeliver_to_the_stages(self, topic, since):
        again = [Outgoing(m.position.topic, m.key, m.value, m.origin) for m in self.loop.run(self.kept(topic))]
        self.loop.run(self.service.node.log.publish(again[since % (len(again) + 1) :]))

    @rule(since=PICK)
    def redeliver_to_the_committer(self, since):
        async def redeliver():
            messages, node = await self.kept(COMMANDS), self.service.node
            for message in messages[since % (len(messages) + 1) :]:
                for change in await committer.apply([committer.read(message)], node.store):
                    self.service.on_change(change)

        self.loop.run(redeliver())

    @rule(how=st.sampled_from(["as it is", "replayed", "rebuilt"]))
    def restart(self, how):
        async def restart():
            node = self.service.node
            if how == "replayed":
                await replay(node.log, node.store, await read_manifest(node.store))
            await self.stop()
            for file in self.settings.data.glob("*.store.*") if how == "rebuilt" else ():
                file.unlink()
            await self.start()

        self.loop.run(restart())

    @invariant()
    def it_agrees_with_the_model(self):
        self.loop.run(self.compare())

    async def compare(self):
        for name, user in self.users.items():
            assert (
                sorted(
                    fact.text
                    for fact in (
                        await calls.list_memories(self.service, schema.ListMemories(user_id=name, limit=1000))
                    ).memories
                )
                == user.facts()
            )
            found = (await calls.search(self.service, schema.Search(user_id=name, query="live", limit=200))).results
            assert sorted(each.text for each in found if each.kind == "fact") == user.facts()
            assert {each.sources[0]: each.text for each in found if each.kind == "turn"} == {
                event_id: turn["text"] for event_id, turn in user.turns.items()
            }
            for id, versions in user.notes.items():
                history = (await calls.history(self.service, schema.ById(user_id=name, id=id))).versions
                assert [None if each.op == "delete" else each.text for each in history] == versions
        assert [word for word in self.erased if await in_store(self.service.node.store, word)] == []
        assert (await calls.list_dead_letters(self.service, schema.LetterQuery())).dead_letters == []


def test_the_ledger_agrees_with_its_model(embedded):
    embedded |= {"timing": timing(commit_interval=0.05)}
    limits = settings(max_examples=12, stateful_step_count=40, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(lambda: Ledger(embedded), settings=limits)
