"""Projects without a model: sessions are linked by their words and vectors, and episodes are extracts."""

import pytest

TRIP = [
    (
        "I want to plan a five-day trip to Kyoto in April, with temples and a ryokan.",
        "Here is a Kyoto itinerary:\n1. Fushimi Inari temple\n2. Arashiyama bamboo grove\n3. A ryokan in Gion\n\n"
        "Shall I look up the trains?",
    ),
    (
        "For the Kyoto trip, can we swap the Arashiyama day for Nara and keep the ryokan in Gion?",
        "The new Kyoto itinerary:\n1. Fushimi Inari temple\n2. Nara deer park\n3. A ryokan in Gion\n\n"
        "Shall I book the ryokan?",
    ),
]
REISE = [
    (
        "Ich möchte im April eine Reise nach Kyoto planen, mit Tempeln und einem Ryokan.",
        "Ein Reiseplan für Kyoto:\n1. Tempel Fushimi Inari\n2. Bambuswald Arashiyama\n3. Ein Ryokan in Gion\n\n"
        "Soll ich die Züge heraussuchen?",
    ),
    (
        "Können wir bei der Reise nach Kyoto Arashiyama gegen Nara tauschen und das Ryokan in Gion behalten?",
        "Der neue Reiseplan für Kyoto:\n1. Tempel Fushimi Inari\n2. Park von Nara\n3. Ein Ryokan in Gion\n\n"
        "Soll ich das Ryokan buchen?",
    ),
]
여행 = [
    (
        "4월에 교토 여행을 계획하고 싶어요. 사찰과 료칸을 넣어 주세요.",
        "교토 여행 일정입니다.\n1. 후시미 이나리 사찰\n2. 아라시야마 대나무 숲\n3. 기온의 료칸\n\n기차를 알아볼까요?",
    ),
    (
        "교토 여행에서 아라시야마 대신 나라에 가고 기온의 료칸은 그대로 둘 수 있을까요?",
        "새 교토 여행 일정입니다.\n1. 후시미 이나리 사찰\n2. 나라 공원\n3. 기온의 료칸\n\n료칸을 예약할까요?",
    ),
]
OTHERS = [
    ("How do bees make honey?", "They evaporate nectar in the comb."),
    ("My Python script raises a KeyError, what now?", "Check that the dictionary has the key first."),
    ("Hello!", "Hello! How can I help you today?"),
    ("Hi, how are you today?", "Hello! I am well. How can I help you today?"),
]


async def talk(api, session, day, exchange):
    turns = ({"content": text, "role": role} for text, role in zip(exchange, ("user", "assistant"), strict=True))
    return await api.say(*turns, session_id=session, timestamp=f"2025-03-{day:02}")


async def projects(api, **params):
    return (await api.call("GET", "projects", **params))["projects"]


@pytest.mark.parametrize("trip", [TRIP, REISE, 여행], ids=["en", "de", "ko"])
async def test_sessions_on_one_subject_are_a_project_and_other_chats_are_none(start, trip):
    api = await start()
    await talk(api, "first", 1, trip[0])
    for number, exchange in enumerate(OTHERS):
        await talk(api, f"other{number}", 2 + number, exchange)
        assert await projects(api) == []
    _, answer = await talk(api, "second", 9, trip[1])
    [project] = await projects(api)
    assert (project["sessions"], project["goal"][0]["text"]) == (["first", "second"], trip[0][0])
    [plan], [next_step] = project["plan"], project["next_step"]
    assert (plan["sources"], plan["by_model"], plan["text"][:2]) == ([answer], False, "1.")
    assert next_step["text"] == trip[1][1].splitlines()[-1]
    assert await projects(api, as_of="2025-03-08") == []

    await api.stop()
    for cache_mb in (512, 0):
        api = await start(cache_mb=cache_mb)
        assert await projects(api) == [project]
        await api.stop()


async def test_one_endless_session_has_projects_too_and_erasure_takes_them_apart(start):
    api = await start()
    ids = [await talk(api, None, day, each) for day, each in enumerate([TRIP[0], OTHERS[0], TRIP[1]], start=1)]
    [project] = await projects(api, include_episodes=True)
    assert {source for each in project["episodes"] for source in each["sources"]} == {*ids[0], *ids[2]}
    await api.say(*({"event_id": id, "op": "delete"} for id in ids[0]))
    assert await projects(api) == []
