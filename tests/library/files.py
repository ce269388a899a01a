"""Files for each host, as people keep them. Each text has a word in capitals, which can be counted in a request."""

import json
import re
from collections import Counter
from pathlib import Path


def put(root, files):
    """A path as a value makes a link."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def skill(name, body="", **fields):
    more = "".join(f"{key.replace('_', '-')}: {value}\n" for key, value in fields.items())
    mark = name.upper().replace("-", "")
    return f"---\nname: {name}\ndescription: ZZ{mark}\n{more}---\nZZBODY{mark} {body}\n"


def marks(request):
    return Counter(re.findall(r"ZZ([A-Z]+)", json.dumps(request)))


def fill_home(home):
    plugin = home / ".claude/plugins/cache/market/kit/1.0.0"
    for copy in (plugin, home / "market/kit"):
        put(copy, {".claude-plugin/plugin.json": '{"name": "kit"}', "skills/lint/SKILL.md": skill("lint")})
    put(
        home,
        {
            ".claude/CLAUDE.md": "ZZPERSONAL",
            ".claude/skills/pdf/SKILL.md": skill("pdf", "for $ARGUMENTS: !`cat notes.txt | tr a-z A-Z` !`touch made`"),
            ".claude/skills/deploy/SKILL.md": skill("deploy", disable_model_invocation="true"),
            ".claude/commands/git/sync.md": "---\ndescription: ZZSYNC\n---\nSync $0",
            ".claude/agents/critic.md": skill("critic"),
            ".claude/plugins/installed_plugins.json": json.dumps(
                {"version": 2, "plugins": {"kit@market": [{"scope": "user", "installPath": str(plugin)}]}}
            ),
            ".claude/plugins/known_marketplaces.json": json.dumps(
                {
                    "market": {
                        "source": {"source": "directory", "path": str(home / "market")},
                        "installLocation": str(home / "market"),
                        "lastUpdated": "2026-01-01T00:00:00.000Z",
                    }
                }
            ),
            "market/.claude-plugin/marketplace.json": json.dumps(
                {"name": "market", "owner": {"name": "me"}, "plugins": [{"name": "kit", "source": "./kit"}]}
            ),
            "dotfiles/charts/SKILL.md": skill("charts"),
            "dotfiles/charts/colours.txt": "ZZCOLOURS",
            ".agents/skills/charts": home / "dotfiles/charts",
            ".claude/skills/charts": home / "dotfiles/charts",
            ".codex/skills/notes/SKILL.md": skill("notes"),
            ".codex/prompts/draft.md": "---\ndescription: ZZDRAFT\n---\nDraft $TITLE",
            ".config/opencode/skills/tidy/SKILL.md": skill("tidy"),
            ".config/opencode/commands/ship.md": "---\ndescription: ZZSHIP\n---\nShip $1",
        },
    )
    settings = home / ".claude/settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"enabledPlugins": {"kit@market": True}}))
