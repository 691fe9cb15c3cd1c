async def test_the_files_need_no_key_carry_a_strict_policy_and_stay_out_of_the_api_document(start):
    api = await start(api_keys="secret")
    types = {"/": "text/html", "/inspector/app.js": "text/javascript", "/inspector/base.css": "text/css"}
    for path, media_type in types.items():
        reply = await api.http.get(path)
        assert (reply.status_code, reply.headers["content-type"]) == (200, f"{media_type}; charset=utf-8")
        policy = dict(rule.split(" ", 1) for rule in reply.headers["content-security-policy"].split("; "))
        assert policy.pop("require-trusted-types-for") == "'script'"
        assert (policy["default-src"], set(policy.values())) == ("'none'", {"'none'", "'self'"})
    for name in ("missing.js", "__init__.py", "%2E%2E"):
        assert (await api.http.get(f"/inspector/{name}")).status_code == 404
    assert [path for path in (await api.get("/openapi.json"))["paths"] if path == "/" or "inspector" in path] == []
