from bridge.hub.tools.toolbox import tool_specs

WIDELY_TAKEN = {"type", "description", "properties", "required", "additionalProperties", "items", "enum"}
BOUNDS = {"minimum", "maximum", "minItems", "maxItems"}


def parts(schema):
    yield schema
    for inner in (*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])):
        yield from parts(inner)


def test_the_schemas_keep_to_what_strict_providers_take():
    for spec in tool_specs():
        for part in parts(spec.input_schema):
            assert {"type"} <= set(part) <= WIDELY_TAKEN | BOUNDS, spec.name
            assert part["type"] != "object" or part["properties"], spec.name


async def test_a_blank_argument_counts_as_left_out(parent, side_of, finish):
    await parent.send("go")
    side = await side_of(parent)
    assert not (await side.tool("dispatch", task="")).accepted
    assert (await side.tool("dispatch", task="look", about="", title="", mode="", hosts=None)).accepted
    worker, waiting = await parent.worker(), side.tool("worker_wait", id="")
    assert worker.id in (await side.tool("worker_list", unfinished=True)).text
    await finish(worker, "Found.")
    assert "Found." in (await waiting).text
    assert worker.id not in (await side.tool("worker_list", unfinished=True)).text
