from bridge.model.errors import Problem
from tests.chat.rig import Rig


async def test_a_chat_hears_of_a_pause_once_and_then_the_answer(tmp_path):
    rig = Rig(tmp_path)
    async with rig.running():
        agent = await rig.agent()
        agent.end("failed", error="Refused.", problem=Problem.RATE_LIMITED)
        assert (await rig.next()).text.startswith("Paused. Fake is at a rate or usage limit.")
        rig.hub.limits.resume(rig.session.id)
        (await rig.prompted(2)).end("failed", error="Refused.", problem=Problem.RATE_LIMITED)
        rig.hub.limits.resume(rig.session.id)
        rig.finish(await rig.prompted(3), "Done.")
        assert (await rig.next()).text == "Done."

        await rig.say("more")
        (await rig.prompted(4)).end("failed", error="Refused.", problem=Problem.RATE_LIMITED)
        assert (await rig.next()).text.startswith("Paused.")
        await rig.say("/stop")
        assert (await rig.next()).text == "Stopped. The paused work will not go on."
