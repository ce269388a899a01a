"""The deny rules in a host's own settings, which no other host reads, and which a move would therefore drop."""

from dataclasses import replace
from pathlib import Path

from bridge.hub.registry import host_named
from bridge.hub.rules.importing import translate_rules
from bridge.hub.surroundings import Surroundings
from bridge.model.decisions import Ruling
from bridge.model.events import Notice
from bridge.model.sessions import Session


def carry_over(around: Surroundings, old: Session, new: str) -> list[Notice]:
    """Saves them as the new session's own rules, and gives the notices for it. Call before that session exists."""
    host = host_named(old.host, around.hosts)
    translated = translate_rules(around.rules, [host], around.env, Path(old.project), trust_project=False)
    denies = [each for each in translated if each.source.decision is Ruling.DENY]
    held = {replace(rule, session=None) for rule in around.rules.in_force(old.project, old.earlier).rules}
    rules = [
        replace(rule, session=new, note=f"From {each.source.file}")
        for each in denies
        for rule in each.rules
        if rule not in held
    ]
    notices = []
    if rules:
        around.rules.add(rules)
        text = f"The deny rules in {host.title}'s own settings go along, as rules of this session."
        notices.append(Notice(text=text))
    if lost := [f"`{each.source.text}` ({each.remark})" for each in denies if each.source.translation.loss]:
        text = f"These deny rules in {host.title}'s own settings do not hold here in full: {'; '.join(lost)}."
        notices.append(Notice(level="warning", text=text))
    return notices
