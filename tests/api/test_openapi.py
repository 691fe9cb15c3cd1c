import asyncio
import sys
from pathlib import Path

from memstream.api import schema


async def test_no_request_that_schemathesis_makes_gets_a_500(api, tmp_path, monkeypatch):
    """One run has a real memory's id, or most calls would stop at a 404. A 503 is how `wait_for` gives up."""
    monkeypatch.setattr("memstream.api.service.reading.retrieval.WAIT_FOR_SECONDS", 0.01)
    monkeypatch.setattr("memstream.api.service.reading.traces._ARRIVES_WITHIN", 0)
    allowed = '[checks.not_a_server_error]\nexpected-statuses = ["2xx", "3xx", "4xx", "503"]\n'
    await api.say("I live in Oslo.")
    memory = await api.edit((await api.memories())[0], confirmed=True)
    await api.say("I live in Busan.")
    pinned = f"""
        [[operations]]
        include-path-regex = "/memories/.id.(/(history|diff|blame|revert|links))?$"
        parameters = {{ "path.id" = "{memory["id"]}", "query.user_id" = "u" }}
    """
    for config, paths in ((pinned, "/memories/.id.(/(history|diff|blame|revert|links))?$"), ("", "/")):
        (tmp_path / "schemathesis.toml").write_text(allowed + config)
        process = await asyncio.create_subprocess_exec(
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{api.url}/openapi.json"),
            *("--checks=not_a_server_error,response_schema_conformance,content_type_conformance", "--seed=5"),
            *("--phases=coverage,fuzzing", "--max-examples=15", "--generation-database=none", "--no-color"),
            *("--include-path-regex", paths, "--suppress-health-check=all", "--request-timeout=120"),
            cwd=tmp_path,
            stdout=asyncio.subprocess.PIPE,
        )
        output = (await process.communicate())[0].decode()
        assert (process.returncode, " passed" in output) == (0, True), output
    assert len(await api.history(memory)) > 2


async def test_the_document_gives_the_profiles_filters_as_query_parameters(api):
    parameters = (await api.get("/openapi.json"))["paths"]["/v1/profile"]["get"]["parameters"]
    assert {each["name"]: each["in"] for each in parameters} == dict.fromkeys(
        schema.ProfileRequest.model_fields, "query"
    )
    assert [each["name"] for each in parameters if each["required"]] == ["user_id"]
    assert [each["schema"]["type"] for each in parameters if each["name"] == "metadata"] == ["string"]
