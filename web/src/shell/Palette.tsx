import { useEffect, useRef, useState } from "preact/hooks";
import { commandsFor } from "../session/commands";
import { hostTitle, newestFirst, projectOf, sessions, titleOf } from "../state/hub";
import { activeSession, go, sessionPath, shownSessions } from "../state/router";
import { signOut } from "../state/signOut";
import { theme, THEMES } from "../state/theme";
import { Empty } from "../ui/basics";
import { Dialog } from "../ui/Dialog";
import { lastName } from "../ui/format";
import { typing } from "../ui/hooks";
import type { Command } from "../ui/Menu";
import type { DialogProps } from "./dialogs";
import { PAGES } from "./pages";
import { keysOf, shortcuts } from "./shortcuts";

const MAX_SHOWN = 40;

type Entry = Command & { hint?: string };

function sessionEntries(beside: boolean): Entry[] {
  const shown = shownSessions.value;
  const open = (id: string) => go(beside && shown[0] ? sessionPath(shown[0], ...shown.slice(1), id) : sessionPath(id));
  return newestFirst.value
    .filter((session) => !session.archived && !shown.includes(session.id))
    .map((session) => ({
      label: titleOf(session),
      hint: `${hostTitle(session.host)} · ${lastName(projectOf(session))}`,
      run: () => open(session.id),
    }));
}

function commandEntries(): Entry[] {
  const active = sessions.value.get(activeSession.value ?? "");
  const keyed = shortcuts().filter((shortcut) => active || !shortcut.inSession);
  return [
    ...keyed.map((shortcut) => ({ ...shortcut, hint: keysOf(shortcut) })),
    ...(active ? commandsFor(active) : []).filter(({ label }) => !keyed.some((each) => each.label === label)),
    ...PAGES.map((page) => ({ label: `Go to ${page.title}`, run: () => go(page.path) })),
    ...THEMES.map(([name, label]) => ({ label: `Theme: ${label}`, run: () => (theme.value = name) })),
    { label: "Sign out", run: signOut },
  ];
}

export function Palette({ beside = false, onClose }: DialogProps & { beside?: boolean }) {
  const [text, setText] = useState("");
  const [index, setIndex] = useState(0);
  const list = useRef<HTMLUListElement>(null);
  const words = text.toLowerCase().split(/\s+/);
  const found = [...(beside ? [] : commandEntries()), ...sessionEntries(beside)]
    .filter(({ label, hint }) => words.every((word) => `${label} ${hint ?? ""}`.toLowerCase().includes(word)))
    .slice(0, MAX_SHOWN);
  useEffect(() => void list.current?.children[index]?.scrollIntoView({ block: "nearest" }), [index]);
  const choose = (entry: Entry | undefined) => {
    if (!entry) return;
    onClose();
    entry.run();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const by = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (by === undefined || event.isComposing) return;
    event.preventDefault();
    if (by) setIndex((index + by + found.length) % found.length || 0);
    else choose(found[index]);
  };
  return (
    <Dialog class="palette" title={beside ? "Open beside" : "Commands"} onClose={onClose}>
      <input
        role="combobox"
        aria-label={beside ? "Session" : "Command or session"}
        aria-expanded={found.length > 0}
        aria-controls="palette-list"
        aria-activedescendant={found.length ? `palette-${index}` : undefined}
        placeholder={beside ? "A session's name" : "A command, or a session's name"}
        value={text}
        onKeyDown={onKeyDown}
        onInput={typing((now) => {
          setText(now);
          setIndex(0);
        })}
      />
      <ul ref={list} id="palette-list" role="listbox" aria-label="Matches" hidden={!found.length}>
        {found.map((entry, at) => (
          <li key={at} id={`palette-${at}`} role="option" aria-selected={at === index} onClick={() => choose(entry)}>
            <span class="cut grow">{entry.label}</span>
            <span class="muted small">{entry.hint}</span>
          </li>
        ))}
      </ul>
      {!found.length && <Empty>Nothing matches.</Empty>}
    </Dialog>
  );
}
