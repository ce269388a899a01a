import contextlib
import time


def percentile(values, share):
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]


def median(values):
    return percentile(values, 0.5)


def spread(values):
    return f"p50 {median(values):.1f} ms, p99 {percentile(values, 0.99):.1f} ms"


def report(what, result):
    print(f"{what:44} {result}", flush=True)


@contextlib.contextmanager
def timed(milliseconds):
    began = time.perf_counter()
    yield
    milliseconds.append(1000 * (time.perf_counter() - began))


def bare_environment(folder):
    (folder / "home").mkdir(exist_ok=True)
    return {"HOME": str(folder / "home"), "BRIDGE_HOME": str(folder / "data"), "PATH": "/usr/bin:/bin"}
