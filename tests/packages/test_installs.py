"""Each manager installs with no card, from a home with no caches, and leaves a project that works in a terminal."""

import asyncio
import json
import platform
import sys
from pathlib import Path

import pytest
from aiohttp import web

from tests.packages.conftest import succeeds
from tests.packages.registry import BASIC, TOKEN, tarball, wheel
from tests.support.waiting import until

MANIFEST = json.dumps({"name": "app", "version": "1.0.0", "license": "MIT", "dependencies": {"@acme/greet": "1.0.0"}})
PYPROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["greet"]\n'
RELEASES = "https://github.com/astral-sh/python-build-standalone/releases/download"
STANDARD = ("encodings", "collections", "json", "re", "importlib", "lib-dynload", "sysconfig", "urllib", "ctypes")


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def names_nothing_of_ours(*files):
    return not any(word in file.read_text() for file in files for word in (TOKEN, "bridge", ":61080"))


@pytest.mark.parametrize(
    ("install", "add", "lock"),
    [
        pytest.param("npm install", "npm install other", "package-lock.json", marks=pytest.mark.release),
        ("pnpm install", "pnpm add other", "pnpm-lock.yaml"),
        ("yarn install", "yarn add other", "yarn.lock"),
    ],
)
@pytest.mark.release
async def test_node_from_a_private_registry_on_loopback(user, registry, install, add, lock):
    npmrc = f"registry=http://{registry.local}/npm/\n//{registry.local}/npm/:_authToken={TOKEN}\nalways-auth=true\n"
    user.save({"~/.npmrc": npmrc, "package.json": MANIFEST})
    before = listing(user.home)
    output = await succeeds(await user.session(), f"{install}; node_modules/.bin/greet; cat ~/.npmrc; env")
    assert "hello from @acme/greet" in output
    assert TOKEN not in output
    assert listing(user.home) == before
    assert sorted(path.name for path in user.workspace.iterdir()) == sorted(["node_modules", "package.json", lock])
    assert names_nothing_of_ours(user.workspace / lock)
    assert "hello from other" in await user.terminal(f"{add}; node_modules/.bin/other")
    # Now the user's caches are full.
    assert "hello from other" in await succeeds(
        await user.session(), f"rm -r node_modules; {install}; node_modules/.bin/other"
    )


@pytest.mark.release
async def test_npm_mixes_the_public_registry_with_a_scope_behind_the_companys_authority(user, registry, internet):
    del user.env["SSL_CERT_FILE"]
    internet.addresses["npm.example.test"] = ("10.1.2.3",)
    npmrc = "@acme:registry=https://npm.example.test/npm\n//npm.example.test/npm/:_authToken=${ACME}\ncafile=~/company.pem\n"
    user.save({"~/.npmrc": npmrc, "package.json": MANIFEST})
    user.save({".npmrc": f"cafile={user.home}/company.pem\n"})
    user.env["ACME"] = TOKEN
    output = await succeeds(await user.session(), "npm install other; npm ci; npx --yes greet@1.0.0; env")
    assert "hello from" in output
    assert TOKEN not in output
    assert {(path.split("/")[0], login) for _, path, login in registry.seen} == {
        ("registry.npmjs.org", None),
        ("npm.example.test", f"Bearer {TOKEN}"),
    }


async def test_yarn_berrys_archives_outlast_the_session(user, registry):
    yarnrc = (
        f"npmScopes:\n  acme:\n    npmRegistryServer: https://npm.example.test/npm\n    npmAuthToken: {TOKEN}\n"
        "npmRegistryServer: https://registry.npmjs.org\n"
    )
    user.save({"~/.yarnrc.yml": yarnrc, "package.json": MANIFEST, "yarn.lock": ""})
    assert TOKEN not in await succeeds(await user.session(), "berry add other; cat ~/.yarnrc.yml")
    assert "hello from @acme/greet" in await user.terminal("berry run greet")
    assert names_nothing_of_ours(user.workspace / "yarn.lock")


async def test_corepack_fetches_the_projects_manager(user, registry):
    files = {"bin/yarn.js": "console.log('the pinned yarn')"}
    registry.add_node_package("yarn", files, version="1.22.0")
    user.env.update(COREPACK_NPM_REGISTRY="https://npm.example.test/npm", COREPACK_NPM_TOKEN=TOKEN)
    user.env.update(COREPACK_INTEGRITY_KEYS="0")
    user.save({"package.json": '{"packageManager": "yarn@1.22.0"}', "~/.cache/node/corepack/v1/kept": ""})
    assert "the pinned yarn" in await succeeds(await user.session(), "corepack yarn")


@pytest.mark.release
async def test_pip_in_a_new_environment(user, registry):
    user.save({"~/.config/pip/pip.conf": f"[global]\nindex-url = http://ada:{TOKEN}@{registry.local}/pypi/simple\n"})
    script = "python3 -m venv .venv; .venv/bin/pip install greet; .venv/bin/pip config list"
    output = await succeeds(await user.session(), script)
    assert f"http://{registry.local}/pypi/simple" in output
    assert TOKEN not in output
    assert await user.terminal(".venv/bin/greet") == "hello from greet\n"
    assert {login for *_, login in registry.seen} == {BASIC}


async def test_pip_with_a_mirror_in_a_variable(user, registry):
    user.env["PIP_INDEX_URL"] = f"https://ada:{TOKEN}@pypi.example.test/pypi/simple/"
    user.env["PIP_BREAK_SYSTEM_PACKAGES"] = "1"
    output = await succeeds(await user.session(), "python3 -m pip install --user greet; ~/.local/bin/greet; env")
    assert "hello from greet" in output
    assert not (user.home / ".local").exists()
    assert TOKEN not in output


@pytest.mark.release
async def test_npm_from_a_registry_that_is_known_by_its_address(user, registry):
    npmrc = f"registry=https://10.1.2.4/npm\n//10.1.2.4/npm/:_authToken={TOKEN}\nfetch-retries=0\n"
    user.save({"~/.npmrc": npmrc, "package.json": MANIFEST})
    assert "hello from" in await succeeds(await user.session(), "npm install --no-audit; node_modules/.bin/greet")


async def test_uv_syncs_runs_and_leaves_no_link_into_a_layer(user, registry):
    settings = f'link-mode = "symlink"\n[[index]]\nurl = "http://{registry.local}/pypi/simple"\ndefault = true\n'
    netrc = f"machine 127.0.0.1\n  login ada\n  password {TOKEN}\n"
    user.save({"~/.config/uv/uv.toml": settings + 'authenticate = "always"\n', "~/.netrc": netrc})
    user.save({"pyproject.toml": PYPROJECT})
    for _ in ("no cache", "a full cache"):
        output = await succeeds(await user.session(), "rm -rf .venv; uv sync; uv run greet; uvx other")
        assert "hello from greet" in output
        assert "hello from other" in output
        assert "warning" not in output
        (module,) = user.workspace.glob(".venv/lib/*/site-packages/greet.py")
        assert (module.is_symlink(), module.stat().st_nlink, module.stat().st_mode & 0o111) == (False, 1, 0)
        assert await user.terminal(".venv/bin/greet; uv sync -q --locked --reinstall") == "hello from greet\n"
    assert names_nothing_of_ours(user.workspace / "uv.lock")


async def test_a_python_that_uv_downloads_works_afterwards_and_the_users_own_are_used(user, registry):
    version, base = sys.version_info, Path(sys.base_prefix)
    short = f"python{version.major}.{version.minor}"
    # A stand-in for a whole build: the program, and a note of where its library is.
    program = {f"python/bin/{short}": (base / "bin" / short).read_bytes()}
    registry.files["/python.tar.gz"] = standalone(program, base / "lib" / short)
    machine = platform.machine()
    download = {"name": "cpython", "arch": {"family": machine, "variant": None}, "os": "linux", "libc": "gnu"}
    download |= {"major": version.major, "minor": version.minor, "patch": version.micro, "prerelease": ""}
    download |= {"url": f"{RELEASES}/python.tar.gz", "sha256": None, "variant": None}
    user.save({"downloads.json": json.dumps({"only": download})})
    user.env["UV_PYTHON_DOWNLOADS_JSON_URL"] = str(user.workspace / "downloads.json")
    user.env["UV_PYTHON_INSTALL_MIRROR"] = f"http://ada:{TOKEN}@{registry.local}/"
    await succeeds(await user.session(), "uv venv --managed-python")
    assert await user.terminal(".venv/bin/python -c 'print(6 * 7)'") == "42\n"
    assert not (user.home / ".local").exists(), "no other project gets a Python that a command could have changed"

    await user.terminal("uv python install --no-bin")
    registry.seen.clear()
    (second := user.workspace.with_name("second")).mkdir()
    await succeeds(await user.session(cwd=second), "UV_PYTHON_DOWNLOADS_JSON_URL= uv venv --managed-python --offline")
    assert (second / ".venv/bin/python").resolve().is_relative_to(user.home / ".local/share/uv/python")
    assert await user.terminal(f"{second}/.venv/bin/python -c 'print(6 * 7)'") == "42\n"


def standalone(program, library):
    needed = (path for path in library.glob("*.py"))
    more = (path for name in STANDARD for path in (library / name).rglob("*") if path.suffix in (".py", ".so"))
    files = {f"python/lib/{library.name}/{path.relative_to(library)}": path.read_bytes() for path in (*needed, *more)}
    return tarball(program | files)


async def test_cargo_with_a_private_registry(user, registry):
    settings = (
        '[registries.acme]\nindex = "sparse+https://crates.example.test/cargo/index/"\n'
        '[registry]\nglobal-credential-providers = ["cargo:token"]\n'
    )
    manifest = (
        '[package]\nname = "app"\nversion = "1.0.0"\n[dependencies]\ngreet = {version = "1", registry = "acme"}\n'
    )
    user.save({"~/.cargo/config.toml": settings, "~/.cargo/credentials.toml": f'[registries.acme]\ntoken = "{TOKEN}"'})
    user.save({"Cargo.toml": manifest, "src/lib.rs": "extern crate greet;\n"})
    work = await user.session()
    assert TOKEN not in await succeeds(work, "cargo fetch; env; cat ~/.cargo/* || true")
    await succeeds(work, "cargo check --offline")
    assert names_nothing_of_ours(user.workspace / "Cargo.lock")


async def test_go_with_a_private_proxy(user, registry):
    user.save({"~/.config/go/env": f"GOPROXY=https://ada:{TOKEN}@go.example.test/go,direct\nGOSUMDB=off\n"})
    user.save({"go.mod": "module app\ngo 1.19\n", "app.go": 'package app\nimport _ "example.com/greet"\n'})
    work = await user.session()
    assert TOKEN not in await succeeds(work, "go get example.com/greet@v1.0.0; go env")
    await succeeds(work, "GOPROXY=off go build")
    assert "example.com/greet v1.0.0 h1:" in (user.workspace / "go.sum").read_text()


async def test_in_plan_an_install_lands_on_the_overlay(user, registry):
    user.save({"package.json": MANIFEST, "pyproject.toml": PYPROJECT})
    work = await user.session("plan")
    await succeeds(work, "pnpm install; uv sync")
    output = await succeeds(work, "node_modules/.bin/greet; .venv/bin/greet")
    assert "hello from @acme/greet\nhello from greet" in output
    assert listing(user.workspace) == ["package.json", "pyproject.toml"]


@pytest.mark.release
async def test_lock_files_from_the_public_registry_work_beside_a_mirror(user, registry):
    user.save({"package.json": MANIFEST, "pyproject.toml": PYPROJECT})
    await succeeds(await user.session(), "npm install --package-lock-only; uv lock")
    locks = {name: (user.workspace / name).read_text() for name in ("package-lock.json", "uv.lock")}
    assert "https://registry.npmjs.org/@acme" in locks["package-lock.json"]
    user.save({"~/.npmrc": f"registry=http://{registry.local}/npm/\n//{registry.local}/npm/:_authToken={TOKEN}\n"})
    user.env["UV_DEFAULT_INDEX"] = f"http://ada:{TOKEN}@{registry.local}/pypi/simple"
    await succeeds(await user.session(), "npm ci; uv sync --frozen; node_modules/.bin/greet; .venv/bin/greet")
    assert locks == {name: (user.workspace / name).read_text() for name in locks}


async def test_the_proxy_in_a_managers_settings_carries_the_download(user, registry, internet):
    user.save({"~/.npmrc": f"proxy=http://ada:{TOKEN}@{registry.local}\nregistry=http://mirror.example.test/npm/\n"})
    await (await user.session()).run("npm view greet --fetch-retries=0")
    assert (internet.requests[0].host, internet.requests[0].headers["Proxy-Authorization"]) == (
        "mirror.example.test",
        BASIC,
    )
    assert internet.dialled == []


async def test_an_install_script_builds_native_code(user, registry):
    source = '#include <stdio.h>\nint main() { puts("built here"); }\n'
    registry.add_node_package("native", {"main.c": source}, scripts={"install": "cc -o built main.c"})
    user.save({"package.json": '{"pnpm": {"onlyBuiltDependencies": ["native"]}}'})
    await succeeds(await user.session(), "pnpm add native")
    assert await user.terminal("node_modules/native/built") == "built here\n"


async def test_cargo_takes_a_dependency_from_a_public_repository(user, registry):
    user.save({"~/greet/Cargo.toml": '[package]\nname = "greet"\nversion = "1.0.0"\n', "~/greet/src/lib.rs": ""})
    await user.terminal("cd ~/greet; git init -q; git add .; git commit -qm First")
    registry.repository = user.home / "greet"
    needs = '[dependencies]\ngreet = {git = "https://github.com/ada/greet"}\n'
    user.save({"Cargo.toml": f'[package]\nname = "app"\nversion = "1.0.0"\n{needs}', "src/lib.rs": ""})
    await succeeds(await user.session(), "cargo fetch")
    assert "git+https://github.com/ada/greet#" in (user.workspace / "Cargo.lock").read_text()


async def test_packages_in_a_folder_that_the_settings_name_are_seen(user, registry):
    user.save({"~/.config/uv/uv.toml": f'find-links = ["{user.home}/wheels"]\n', "pyproject.toml": PYPROJECT})
    user.save({"~/wheels/greet-1.0-py3-none-any.whl": wheel("greet")})
    assert "hello from greet" in await succeeds(await user.session(), "uv run --no-index greet")


AGAIN = {
    "npm": ("npm install", "node_modules/.bin/other"),
    "pnpm": ("pnpm install", "node_modules/.bin/other"),
    "yarn": ("yarn install", "node_modules/.bin/other"),
    "uv": ("uv sync", ".venv/bin/greet"),
    "pip": ("python3 -m pip install --target lib greet", "PYTHONPATH=lib lib/bin/greet"),
    "cargo": ("cargo fetch", "cargo fetch --offline"),
    "go": ("go get example.com/greet@v1.0.0", "GOPROXY=off go mod verify"),
}


@pytest.mark.release
@pytest.mark.parametrize("mode", ["workspace", "plan"])
@pytest.mark.parametrize("manager", AGAIN)
async def test_an_install_that_was_stopped_in_a_download_works_again_and_twice(user, registry, manager, mode):
    crate = '[package]\nname = "app"\nversion = "1.0.0"\n[dependencies]\ngreet = {version = "1", registry = "acme"}\n'
    settings = (
        '[registries.acme]\nindex = "sparse+https://crates.example.test/cargo/index/"\n'
        '[registry]\nglobal-credential-providers = ["cargo:token"]\n'
    )
    user.save({"~/.cargo/config.toml": settings, "~/.cargo/credentials.toml": f'[registries.acme]\ntoken = "{TOKEN}"'})
    user.save({"~/.yarnrc": 'registry "https://registry.npmjs.org"\n'})
    user.save({"~/.config/go/env": f"GOPROXY=https://ada:{TOKEN}@go.example.test/go\nGOSUMDB=off\n"})
    user.save({"package.json": MANIFEST.replace("@acme/greet", "other"), "pyproject.toml": PYPROJECT})
    user.save({"Cargo.toml": crate, "src/lib.rs": "", "go.mod": "module app\ngo 1.19\n"})
    before, whole, halfway, stopped = listing(user.workspace), registry.answer, asyncio.Event(), asyncio.Event()

    async def half(request):
        answer = await whole(request)
        if stopped.is_set() or not request.path.endswith((".tgz", ".whl", ".zip", "/download")):
            return answer
        stream = web.StreamResponse(headers={"Content-Length": str(len(answer.body))})
        await stream.prepare(request)
        await stream.write(answer.body[: len(answer.body) // 2])
        halfway.set()
        await stopped.wait()
        return stream

    registry.answer, (install, use) = half, AGAIN[manager]
    work = await user.session(mode)
    running = await work.begin(install)
    await until(lambda: halfway.is_set() or running.done())
    assert not running.done(), running.result()
    await work.shell.session.stop()
    assert (await running)[0] != 0
    stopped.set()
    await work.shell.session.send("go on")
    for _ in range(2):
        await succeeds(work, f"{install}; {use}")
    assert (listing(user.workspace) == before) == (mode == "plan")
