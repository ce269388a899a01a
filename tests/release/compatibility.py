"""What a newer OpenAPI document takes away from clients of an older one."""


def breaks(old, new):
    for path, operations in old["paths"].items():
        for method, before in operations.items():
            where, after = f"{method.upper()} {path}", new["paths"].get(path, {}).get(method)
            if after is None:
                yield f"{where} is gone"
                continue
            compare = _Comparison(old, new)
            yield from compare.schemas(where, _as_object(before), _as_object(after), sent=True)
            for status, response in before["responses"].items():
                if status not in after["responses"]:
                    yield f"{where} no longer answers {status}"
                else:
                    yield from compare.schemas(where, _body(response), _body(after["responses"][status]), sent=False)


def _body(holder):
    return holder.get("content", {}).get("application/json", {}).get("schema", {})


def _as_object(operation):
    properties = {each["name"]: each["schema"] for each in operation["parameters"]}
    required = [each["name"] for each in operation["parameters"] if each.get("required")]
    if body := operation.get("requestBody"):
        properties["body"] = _body(body)
        required += ["body"] if body["required"] else []
    return {"type": "object", "properties": properties, "required": required}


def _choices(schema, document):
    if "$ref" in schema:
        return _choices(document["components"]["schemas"][schema["$ref"].rpartition("/")[2]], document)
    arms = schema.get("anyOf") or schema.get("oneOf")
    return [choice for arm in arms for choice in _choices(arm, document)] if arms else [schema]


def _kind(schema):
    """Events are told apart by their `type` field."""
    return schema.get("type"), schema.get("properties", {}).get("type", {}).get("const")


def _values(schema):
    return schema.get("enum") or ([schema["const"]] if "const" in schema else None)


class _Comparison:
    def __init__(self, old, new):
        self._old, self._new = old, new

    def schemas(self, where, before, after, sent):
        befores, afters = _choices(before, self._old), _choices(after, self._new)
        for choice in befores:
            alike = [
                list(self._same_kind(where, choice, each, sent)) for each in afters if _kind(each) == _kind(choice)
            ]
            if alike:
                yield from min(alike, key=len)
            elif sent or choice.get("type") != "null":
                yield f"{where} is no longer {' '.join(filter(None, _kind(choice)))}"
        if not sent and {"type": "null"} in afters and {"type": "null"} not in befores:
            yield f"{where} can now be null"

    def _same_kind(self, where, before, after, sent):
        if _values(after) and (sent or _values(before)) and not set(_values(before) or [None]) <= set(_values(after)):
            yield f"{where} has lost values"
        for limit, sign in {"maximum": 1, "maxLength": 1, "maxItems": 1, "minimum": -1, "minLength": -1}.items():
            if sent and limit in after and sign * after[limit] < sign * before.get(limit, sign * float("inf")):
                yield f"{where} has a tighter {limit}"
        was, now = set(before.get("required", ())), set(after.get("required", ()))
        for name in sorted(now - was if sent else (was - now) & after.get("properties", {}).keys()):
            yield f"{where}.{name} is now {'required' if sent else 'optional'}"
        for name, schema in before.get("properties", {}).items():
            if name in after.get("properties", {}):
                yield from self.schemas(f"{where}.{name}", schema, after["properties"][name], sent)
            else:
                yield f"{where}.{name} is gone"
        for inner in ("items", "additionalProperties"):
            if isinstance(before.get(inner), dict) and isinstance(after.get(inner), dict):
                yield from self.schemas(f"{where}[]", before[inner], after[inner], sent)
