import re

from bridge.server.routes import all_routes


def test_no_route_catches_the_requests_of_one_that_is_loaded_later():
    earlier = []
    for route in all_routes():
        example = re.sub(r"\{.*?\}", "x", route.path)
        assert [each for each in earlier if re.fullmatch(each, f"{route.method} {example}")] == []
        earlier.append(f"{route.method} " + re.sub(r"\{\w+(?::(.*?))?\}", lambda m: m[1] or "[^/]+", route.path))
