"""A channel as the API shows it."""

from bridge.chat.channel import Channel
from bridge.chat.kinds import secrets_of
from bridge.model.channels import ChannelStatus, Delivery, PairingCode


def status_of(channel: Channel, blank: ChannelStatus, now: float) -> ChannelStatus:
    health, levels, desk = channel.health, channel.levels, channel.desk
    fault = next(iter(channel.faults.values()), None)
    state = "needs_consent" if channel.needs_consent else "failing" if fault else health.state
    qr = health.qr if state == "linking" else None
    hidden = {"owners", *secrets_of(channel.settings)}
    found = {
        "state": state,
        "detail": fault or channel.redact(health.detail),
        "settings": {field: value for field, value in channel.settings if field not in hidden},
        "account": health.account,
        "qr": qr and _svg(qr),
        "qr_text": qr,
        "level": levels.level,
        "level_until": levels.until,
        "level_hours": levels.standing.hours if levels.until else None,
        "level_after": levels.standing.level if levels.until else None,
        "paused": levels.standing.paused,
        "notices": levels.standing.notices,
        "summary_at": levels.standing.summary_at or None,
        "owners": tuple(each.model_copy(update=channel.talks.picks(each.id)) for each in channel.owners.listed()),
        "pairing": _with_link(channel, channel.pairing.current(now)),
        "dropped": tuple(channel.owners.dropped()),
        "delivery": desk.outbox.status() if desk else Delivery(),
    }
    return blank.model_copy(update=found)


def _with_link(channel: Channel, code: PairingCode | None) -> PairingCode | None:
    if code is None or channel.name != "telegram" or not channel.health.account:
        return code
    return code.model_copy(update={"link": f"https://t.me/{channel.health.account.lstrip('@')}?start={code.code}"})


def _svg(content: str) -> str:
    import segno  # It comes with the linked device's extra, and only that has a QR code.

    return str(segno.make(content, error="l", micro=False).svg_data_uri(scale=5, light="white"))
