import asyncio
import socket

import pytest
from aiohttp import web

from bridge.cli.refusals import Refusals
from bridge.hub.network import names, questions
from tests.network.conftest import PUBLIC, Work
from tests.support.waiting import until

API = "https://api.example.test"


async def rule(work, decision, pattern):
    await work.api.ok("POST", "rules", {"decision": decision, "kind": "domain", "pattern": pattern})


async def test_connections_share_a_card_and_go_on_when_it_is_allowed(work, internet):
    running = await work.begin(
        f"for n in 1 2 3 4; do curl -sS -d x {API}/ & done; wait; curl -sS http://api.example.test"
    )
    card = await work.card()
    assert (card.kind, card.permission.always) == ("permission", ("Contact api.example.test",))
    assert (internet.looked_up, internet.dialled) == ([], [])
    await work.answer()
    assert await running == (0, "POST api.example.test/\n" * 4 + "GET api.example.test/\n")
    assert (len(work.events("card.opened")), internet.looked_up, work.notes()) == (1, ["api.example.test"], "")
    audit = (await work.api.ok("GET", "audit"))["decisions"]
    assert [(each["rule"], each["outcome"], each["approved_by"]) for each in audit[:1]] == [
        ("domain", "allow", "person")
    ]
    assert (audit[0]["within"], audit[1]["decision"]) == (audit[1]["call"], "allow")


async def test_a_refusal_lasts_for_its_command_alone(work, internet):
    running = await work.begin(f"curl -sS {API}; curl -sS http://api.example.test")
    await work.answer("deny", message="Use the mock.")
    assert (
        "api.example.test:80 needs approval. The user declined this call. They said: Use the mock."
        in (await running)[1]
    )
    assert (len(work.events("card.opened")), internet.looked_up) == (1, [])
    running = await work.begin(f"curl -sS {API}")
    await work.answer()
    assert (await running)[0] == 0


async def test_an_approval_stays_with_its_command_even_if_its_password_is_passed_on(work, workspace):
    server = f"echo $https_proxy > login; while [ ! -e go ]; do sleep 0.05; done; curl -sS {API}/later > later"
    running = await work.begin(f"curl -sS {API}; ({server}) > /dev/null 2>&1 &")
    await work.answer()
    await running
    await until((workspace / "login").exists)
    running = await work.begin(f"curl -sS -x $(cat login) {API}")
    await work.answer("deny")
    assert (await running)[0] != 0
    work.shell.agent.end()
    await until(lambda: work.events("turn.ended"))
    (workspace / "go").touch()
    await until(lambda: (workspace / "later").exists() and (workspace / "later").read_text())
    assert (workspace / "later").read_text() == "GET api.example.test/later\n"


async def test_a_client_that_sends_no_login_is_known_by_its_process(work):
    assert await work.run("curl -sS -x ${https_proxy#*@} https://pypi.org/a") == "GET pypi.org/a\n"


async def test_a_retry_finds_the_same_card_which_goes_when_nobody_waits(work, workspace, monkeypatch):
    running = await work.begin(f"curl -s -m 0.3 {API}; sleep 1; touch again; curl -sS {API}")
    await until((workspace / "again").exists)
    await work.answer()
    assert (await running)[1] == "GET api.example.test/\n"
    assert len(work.events("card.opened")) == 1

    await (await work.begin(f"curl -s -m 0.3 {API}"))
    assert "The user had not answered its card when the command ended." in work.notes()
    await until(lambda: not work.api.hub.cards())
    monkeypatch.setattr(questions, "RETRY_SECONDS", 0.1)
    await (await work.begin(f"(curl -s -m 0.3 {API}; sleep 100) > /dev/null 2>&1 &"))
    await until(lambda: len(work.events("card.closed")) == 3)
    assert [each.outcome for each in work.events("card.closed")] == ["allow", "withdrawn", "withdrawn"]


async def test_a_stop_withdraws_the_card(work):
    running = await work.begin(f"curl -sS {API}")
    await work.card()
    await work.shell.session.stop()
    assert ((await running)[0] != 0, work.api.hub.cards()) == (True, [])


@pytest.mark.parametrize("only_this_session", [False, True])
async def test_always_saves_a_rule(work, shell_in, only_this_session):
    running = await work.begin(f"curl -sS {API}")
    await work.answer(always=True, only_this_session=only_this_session)
    await running
    assert await work.run(f"curl -sS -d x {API}") == "POST api.example.test/\n"
    other = Work(await shell_in("workspace"))
    running = await other.begin(f"curl -sS {API}")
    if only_this_session:
        await other.answer()
    assert (await running)[0] == 0


async def test_a_deny_rule_holds_on_listed_domains_and_closes_an_open_card(work, internet):
    await rule(work, "deny", "pypi.org")
    running = await work.begin(f"curl -sS http://pypi.org; curl -sS {API}")
    await work.card()
    await rule(work, "deny", "*.example.test")
    await running
    assert work.notes().count("falls under the user's deny rule") == 2
    assert internet.looked_up == []


@pytest.mark.parametrize("change", ["deny", "no longer allow"])
async def test_a_change_of_the_rules_cuts_what_is_open(work, internet, change):
    async def endless(request):
        await (response := web.StreamResponse()).prepare(request)
        await finished.wait()
        await response.write(b"the end\n")
        return response

    internet.pages["/endless"], finished = endless, asyncio.Event()
    await rule(work, "allow", "api.example.test")
    running = await work.begin(
        f"for site in {API} http://api.example.test https://pypi.org; do curl -sN $site/endless & done; wait"
    )
    await until(lambda: len(internet.requests) == 3)
    if change == "deny":
        await rule(work, "deny", "*.example.test")
    else:
        [saved] = (await work.api.ok("GET", "rules"))["rules"]
        await work.api.ok("DELETE", f"rules/{saved['id']}")
    await until(lambda: work.notes().count("was cut, as the user's rules changed") == 2)
    finished.set()
    assert (await running)[1].count("the end") == 1


async def test_an_unattended_session_refuses_at_once(work, fake):
    work.shell.agent.end()
    await until(lambda: work.events("turn.ended"))
    await work.shell.session.send("again", unattended=True)
    await fake.prompted(2)
    assert "Nobody is there to answer" in await work.run("curl -sS http://api.example.test")
    refusals = Refusals()
    for event in await work.shell.session.stored():
        refusals.note(event)
    assert [("api.example.test" in each["title"], each["by"]) for each in refusals.all] == [(True, "unattended")]


async def test_a_name_that_leads_inside_gets_a_card_that_says_so(work, internet):
    internet.addresses |= {"db.example.test": ("10.0.0.5",), "both.example.test": ("10.0.0.6", PUBLIC)}
    running = await work.begin("curl -sS https://db.example.test")
    await work.answer(always=True)
    await until(lambda: len(work.events("card.opened")) == 2)
    card = await work.answer("deny")
    assert "leads to 10.0.0.5, which is a private address" in card.reason
    assert (card.always, (await running)[0] != 0, internet.dialled) == (("Contact 10.0.0.5",), True, [])

    await rule(work, "allow", "both.example.test")
    await work.run("curl -sS https://both.example.test")
    assert internet.dialled == [(PUBLIC, 443)]

    names.HOSTS_FILE.write_text("169.254.0.9 other meta.example.test # a comment\n")
    running = await work.begin("curl -sS https://meta.example.test")
    assert "link-local" in (await work.answer()).reason
    assert ((await running)[0], internet.dialled[-1]) == (0, ("169.254.0.9", 443))


async def test_an_address_that_the_person_gave_needs_no_second_card(work, internet):
    internet.addresses["db.example.test"] = ("10.0.0.5",)
    await work.shell.session.send("Try db.example.test.")
    running = await work.begin("curl -sS https://db.example.test")
    await work.answer()
    assert (await running)[0] == 0


async def test_the_hubs_own_port_is_never_reached(work, context):
    with socket.create_server(("127.0.0.1", 0)) as hub:
        port = hub.getsockname()[1]
        (context.data.runs / "serve.address").write_text(f"http://127.0.0.1:{port} token")
        await rule(work, "allow", "localhost")
        output = await work.run(
            f"for host in localhost 2130706433 0; do curl -s --noproxy '' http://$host:{port}; done"
        )
    assert output.count("is the hub's own") >= 3


async def test_the_users_proxy_stays_outside_and_the_cells_own_server_is_reached(work, context, shell_in):
    theirs = {"http_proxy": "http://me:secret@proxy.invalid:1", "npm_config_proxy": "http://proxy.invalid:1"}
    context.env.update(theirs)
    work.shell.env |= theirs
    output = await work.run(
        "echo mine > index.html; python3 -m http.server 8123 > /dev/null 2>&1 &"
        "curl -s --retry 20 --retry-connrefused --retry-delay 1 localhost:8123; curl -s --noproxy '' 127.0.0.1:8123;"
        "node -e 'fetch(`http://127.0.0.1:8123`).then((r) => r.text()).then((text) => console.log(text.trim()))';"
        "env | grep -c 'proxy[.]invalid'"
    )
    assert output.splitlines()[:4] == ["mine", "mine", "mine", "0"]
    assert "proxy.invalid" not in (await work.shell("echo $http_proxy $npm_config_proxy")).output


async def test_websockets_work_on_an_allowed_domain(work, internet, workspace):
    async def echo(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.send_str(await socket.receive_str())
        return socket

    internet.pages["/echo"] = echo
    (workspace / "talk.py").write_text(
        "import socket\n"
        "from os import environ\n"
        "server = socket.create_connection(('127.0.0.1', int(environ['http_proxy'].rpartition(':')[2])))\n"
        "server.sendall(b'GET http://api.example.test/echo HTTP/1.1\\r\\nHost: a\\r\\nConnection: Upgrade\\r\\n'\n"
        "  b'Upgrade: websocket\\r\\nSec-WebSocket-Version: 13\\r\\n'\n"
        "  b'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\\r\\n\\r\\n')\n"
        "print(server.recv(999).split()[1].decode())\n"
        "server.sendall(b'\\x81\\x82\\0\\0\\0\\0hi')\n"
        "print(server.recv(4)[2:].decode())\n"
    )
    await rule(work, "allow", "api.example.test")
    assert await work.run("python3 talk.py") == "101\nhi\n"


@pytest.mark.parametrize("config", [{"domains": ["db.example.test"]}])
async def test_another_protocol_on_a_listed_domain_asks(work, internet):
    async def greet(reader, writer):
        writer.write(b"hello\n")
        writer.close()

    async with await asyncio.start_server(greet, "127.0.0.1") as server:
        internet.ports[25] = server.sockets[0].getsockname()[1]
        running = await work.begin("sleep 4 | curl -sS -p -x $http_proxy telnet://db.example.test:25")
        assert "is not HTTP" in (await work.answer()).reason
        assert (await running)[1] == "hello\n"


async def test_a_failure_beyond_the_proxy_is_told_as_such(work, internet):
    internet.addresses["gone.example.test"] = ()
    await rule(work, "allow", "*.example.test")
    await work.run(f"curl -s https://gone.example.test; curl -s {API}:8443")
    assert work.notes().splitlines() == [
        "gone.example.test is allowed, but the name cannot be found.",
        "api.example.test:8443 is allowed, but cannot be reached: connection refused.",
    ]


async def test_a_commands_own_card_gives_its_domains_but_no_upload_to_a_registry(shell_in, internet):
    work = Work(await shell_in("ask"))
    ran = await work.shell(f"curl -sS -d x {API}/a")
    assert (ran.carded, ran.output, len(work.events("card.opened"))) == (True, "POST api.example.test/a\n", 1)
    verdict, _ = await work.shell.verdict(command := "curl -sS -d x https://pypi.org/a")
    running = asyncio.create_task(work.shell.start(verdict, command))
    assert (await work.answer("deny")).rule == "upload"
    await running
    assert len(internet.requests) == 1


async def test_a_plan_downloads_and_read_only_has_no_proxy(shell_in):
    assert await Work(await shell_in("plan")).run("curl -sS https://pypi.org/a") == "GET pypi.org/a\n"
    assert (await (await shell_in("read-only"))("echo $https_proxy")).output == "\n"


async def test_a_command_that_is_likely_to_wait_for_a_card_gets_more_time(work):
    async def gets_more(command):
        return (await work.shell.verdict(command))[0].launch.awaits_card

    lines = ("make test", "curl https://pypi.org/a", "curl localhost:3000", f"curl {API}")
    assert [await gets_more(line) for line in lines] == [False, False, False, True]
    await (await work.begin(f"curl -s -m 0.3 {API}"))
    await until(lambda: work.events("card.closed"))
    assert await gets_more("make test")


@pytest.mark.parametrize("config", [{"domains": ["default", "pkgs.example.test"]}])
async def test_default_stands_for_the_shipped_list_in_a_typed_line_too(work):
    ran = await work.shell("curl -sS https://pypi.org/a https://pkgs.example.test/b")
    assert (ran.carded, ran.output) == (False, "GET pypi.org/a\nGET pkgs.example.test/b\n")
    typed = await asyncio.wait_for(work.shell(f"curl -sS {API}/c"), 10)
    assert (typed.output, len(work.events("card.opened"))) == ("GET api.example.test/c\n", 1)
