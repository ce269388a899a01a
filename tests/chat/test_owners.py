import pytest

from bridge.chat.owners import identity_of
from bridge.chat.transport import TransportHealth
from bridge.model.errors import Conflict, InvalidInput
from tests.chat.rig import OWNER, Rig
from tests.support.waiting import until

STRANGER = ("telegram:7",)


@pytest.mark.parametrize(
    ("typed", "identity"),
    [
        ("+1 (555) 222-3333", "phone:15552223333"),
        (15552223333, "phone:15552223333"),
        ("001.555.222.3333", "phone:15552223333"),
        ("\u202a+1\u00a0555\u2011222\u20113333\u202c", "phone:15552223333"),
        ("15552223333:4@s.whatsapp.net", "phone:15552223333"),
        ("+44 (0)20 7946 0000", "phone:442079460000"),
        ("+52 1 55 1234 5678", "phone:525512345678"),
        ("15552223333@lid", "lid:15552223333"),
        ("US.1349120865", "scoped:US.1349120865"),
    ],
)
def test_a_number_matches_however_it_is_typed(typed, identity):
    assert identity_of(typed, "whatsapp") == identity


@pytest.mark.parametrize(("typed", "channel"), [("@ana", "telegram"), ("020 7946 0000", "whatsapp"), ("", "whatsapp")])
def test_an_owner_who_could_be_anyone_is_refused(typed, channel):
    with pytest.raises(InvalidInput, match="`owners` takes"):
        identity_of(typed, channel)


async def test_strangers_and_groups_get_nothing_and_are_listed(rig):
    for _ in range(2):
        await rig.say("hello", who=STRANGER, name="Eve")
    await rig.say("hello", private=False)
    await rig.nothing_more()
    assert rig.hub.sessions() == []
    assert {(e.sender, e.reason, e.count) for e in rig.status.dropped} == {
        (*STRANGER, "stranger", 2),
        (OWNER, "group", 1),
    }


async def test_the_list_of_dropped_senders_is_bounded(rig):
    for number in range(100, 170):
        await rig.say("hello", who=(f"telegram:{number}",))
    assert [each.sender for each in rig.status.dropped] == [f"telegram:{n}" for n in range(169, 119, -1)]


async def test_a_code_pairs_one_person_once(rig):
    rig.chat.begin_pairing("telegram")
    code = rig.status.pairing
    assert code.link == f"https://t.me/bot?start={code.code}"
    await rig.say(code.code, who=STRANGER, private=False)
    await rig.say(code.code, who=STRANGER, forwarded=True)
    assert len(rig.status.owners) == 1
    paired = await rig.say(f"/start {code.code}", who=STRANGER)
    assert "Paired" in (await rig.next()).text
    await rig.transport.inbox.receive(paired)
    await rig.say(code.code, who=("telegram:8",))
    await rig.nothing_more(who=STRANGER)
    assert [(each.id, each.source) for each in rig.status.owners] == [(OWNER, "settings"), (*STRANGER, "paired")]


@pytest.mark.parametrize(("wrong", "seconds", "pairs"), [(4, 599, True), (5, 0, False), (0, 600, False)])
async def test_a_code_has_few_tries_and_expires(rig, wrong, seconds, pairs):
    rig.chat.begin_pairing("telegram")
    code = rig.status.pairing.code
    for _ in range(wrong):
        await rig.transport.inbox.receive(await rig.say(f"{(int(code[0]) + 1) % 10}{code[1:]}", who=STRANGER))
        await rig.say("other talk costs no try", who=STRANGER)
    rig.now += seconds
    await rig.say(code.replace("-", " "), who=STRANGER)
    assert len(rig.status.owners) == 1 + pairs


async def test_removing_an_owner_stops_their_work_and_their_replies(rig):
    rig.chat.begin_pairing("telegram")
    await rig.ask(rig.status.pairing.code, who=STRANGER)
    await rig.agent(who=STRANGER)
    await rig.chat.remove_owner("telegram", STRANGER[0])
    assert not rig.session.in_turn
    await rig.say("/status", who=STRANGER)
    await rig.nothing_more()
    with pytest.raises(Conflict, match=r"config\.toml"):
        await rig.chat.remove_owner("telegram", OWNER)


async def test_an_owner_is_known_by_each_id_until_the_config_drops_them(tmp_path):
    rig = Rig(tmp_path, "whatsapp", telegram=None, whatsapp={"owners": ["+1 555 222 3333"]})
    async with rig.running(connects=False):
        await rig.change(accept_risk=True)
        await until(lambda: rig.transport.inbox)
        await rig.say("/status", who=("lid:15552223333",))
        await rig.nothing_more(who=("lid:99", "phone:15552223333"))
        await rig.nothing_more(who=("lid:99",))
    rig.config["whatsapp"] = {}
    async with rig.running():
        await rig.say("/status", who=("lid:99",))
        assert (rig.status.owners, rig.status.dropped[0].sender) == ((), "lid:99")


async def test_self_chat_needs_consent_first_and_does_not_echo(tmp_path):
    rig = Rig(tmp_path, "whatsapp", telegram=None, whatsapp={})
    me = {"who": ("phone:15550001111",), "own_account": True}
    async with rig.running(connects=False):
        assert (rig.status.state, rig.status.qr, rig.transport.runs) == ("needs_consent", None, 0)
        assert "banned" in rig.status.risk
        await rig.change(accept_risk=True)
        await until(lambda: rig.transport.inbox)
        rig.finish(await rig.agent(**me), "long " * 500)
        echoes = [await rig.next() for _ in range(3)]
        for echo in echoes:
            assert echo.text.startswith("[bridge]\n")
            await rig.say(echo.text, **me)
        await rig.nothing_more(**me)
        assert len(rig.prompts()) == 1
        rig.transport.inbox.report(TransportHealth("linking", qr="2@abc"))
        assert rig.status.qr.startswith("data:image/svg+xml")
        assert rig.status.owners == ()
