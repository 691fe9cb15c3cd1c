"""The ways in which a change breaks a program written against an earlier snapshot. Each yields one line a break."""

LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def of_entries(old, new, place=""):
    """Every entry must still be there with the same value, at any depth."""
    for key, value in old.items():
        if key not in new:
            yield f"{place}{key} is gone"
        elif isinstance(value, dict) and isinstance(new[key], dict):
            yield from of_entries(value, new[key], f"{place}{key}.")
        elif new[key] != value:
            yield f"{place}{key} was {value} and is {new[key]}"


def of_signatures(old, new):
    for name, before in old.items():
        if name not in new:
            yield f"{name} is gone"
            continue
        now = {parameter: (place, kind, default) for place, (parameter, kind, default) in enumerate(new[name])}
        for place, (parameter, kind, default) in enumerate(before):
            if parameter not in now:
                yield f"{name} no longer takes {parameter}"
            elif kind in POSITIONAL and now[parameter][:2] != (place, kind):
                yield f"{name} no longer takes {parameter} as argument {place + 1}"
            elif default not in (None, now[parameter][2]):
                yield f"{name} has another default for {parameter}"
        for parameter in now.keys() - {each[0] for each in before}:
            if now[parameter][2] is None and not now[parameter][1].startswith("VAR_"):
                yield f"{name} now needs {parameter}"


def of_commands(old, new):
    for command, before in old.items():
        if command not in new:
            yield f"{command} is gone"
            continue
        for name, was in before.items():
            if not (now := new[command].get(name)):
                yield f"{command} no longer takes {name}"
                continue
            if now["choices"] and not (was["choices"] and set(was["choices"]) <= set(now["choices"])):
                yield f"{command} {name} has fewer choices"
            fixed = {
                key: value for key, value in was.items() if key not in ("choices", "required") and value is not None
            }
            yield from of_entries(fixed, now, f"{command} {name} ")
        for name, now in new[command].items():
            if now["required"] and not before.get(name, {}).get("required"):
                yield f"{command} now needs {name}"


def of_openapi(old, new):
    for path, methods in old["paths"].items():
        for method, before in methods.items():
            route = f"{method.upper()} {path}"
            if not (now := new["paths"].get(path, {}).get(method)):
                yield f"{route} is gone"
                continue
            requests, replies = Schemas(old, new), Schemas(old, new, of_replies=True)
            yield from requests.breaks(parameters_of(before), parameters_of(now), route)
            yield from requests.of_content(before.get("requestBody", {}), now.get("requestBody", {}), f"{route} body")
            for status, reply in before["responses"].items():
                yield from replies.of_content(reply, now["responses"].get(status, {}), f"{route} {status}")


def of_helm(old, new):
    yield from of_entries(old["values"], new["values"])
    yield from Schemas(old["schema"], new["schema"]).breaks(old["schema"], new["schema"], "values")


def parameters_of(operation):
    named = {f"{each['in']} {each['name']}": each for each in operation.get("parameters", ())}
    return {
        "properties": {name: each["schema"] for name, each in named.items()},
        "required": [name for name, each in named.items() if each["required"]],
    }


class Schemas:
    """A request's schema may accept more than it did. A reply's may add fields and values, and must keep its types."""

    def __init__(self, old_document, new_document, *, of_replies=False):
        self.documents, self.of_replies = (old_document, new_document), of_replies

    def of_content(self, old, new, place):
        for media_type, content in old.get("content", {}).items():
            if media_type in new.get("content", {}):
                yield from self.breaks(content.get("schema", {}), new["content"][media_type].get("schema", {}), place)
            else:
                yield f"{place} no longer has {media_type}"

    def breaks(self, old, new, place):
        olds, news = (alternatives(*pair) for pair in zip((old, new), self.documents, strict=True))
        # Whatever may be sent must fit one of the forms that its receiver knows.
        for sent in news if self.of_replies else olds:
            pairs = ((known, sent) for known in olds) if self.of_replies else ((sent, known) for known in news)
            yield from min((list(self.of_one_form(*pair, place)) for pair in pairs), key=len)

    def of_one_form(self, old, new, place):
        if old.get("type") != new.get("type") and ("type" in old if self.of_replies else "type" in new):
            yield f"{place} was {old.get('type')} and is {new.get('type')}"
        for name, schema in old.get("properties", {}).items():
            if name in new.get("properties", {}):
                yield from self.breaks(schema, new["properties"][name], f"{place}.{name}")
            else:
                yield f"{place}.{name} is gone"
        for key in ("items", "additionalProperties"):
            if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
                yield from self.breaks(old[key], new[key], f"{place}[]")
        was, now = set(old.get("required", ())), set(new.get("required", ()))
        if self.of_replies:
            yield from (f"{place}.{name} may now be missing" for name in was - now)
            return
        yield from (f"{place}.{name} is now required" for name in now - was)
        if "enum" in new and not ("enum" in old and all(value in new["enum"] for value in old["enum"])):
            yield f"{place} has fewer choices"
        narrower = [key for key in LOWER_BOUNDS if key in new and not (key in old and new[key] <= old[key])]
        narrower += [key for key in UPPER_BOUNDS if key in new and not (key in old and new[key] >= old[key])]
        narrower += [key for key in ("pattern",) if new.get(key) not in (None, old.get(key))]
        narrower += [key for key in ("default",) if key in old and new.get(key) != old[key]]
        yield from (f"{place} has another {key}" for key in narrower)


def alternatives(schema, document):
    """The forms that a schema allows, each with one type and no reference."""
    schema = dict(schema) if isinstance(schema, dict) else {} if schema else {"enum": []}
    if reference := schema.pop("$ref", None):
        target = document
        for part in reference.split("/")[1:]:
            target = target[part]
        return alternatives(target | schema, document)
    if forms := schema.pop("anyOf", None):
        return [each for form in forms for each in alternatives(form | schema, document)]
    return [schema | {"type": each} for each in schema["type"]] if isinstance(schema.get("type"), list) else [schema]
