import { commandsFor } from "../session/commands";
import { sessions } from "../state/hub";
import { machineViews } from "../state/others";
import { activeSession, go } from "../state/router";
import { signOut } from "../state/signOut";
import { theme, THEMES } from "../state/theme";
import type { DialogProps } from "./dialogs";
import { PAGES } from "./pages";
import { Picker, sessionEntries, type Entry } from "./Picker";

type ShortcutEntry = Entry & { inSession?: boolean };

function commandEntries(shortcuts: ShortcutEntry[]): Entry[] {
  const active = sessions.value.get(activeSession.value ?? "");
  const keyed = shortcuts.filter((shortcut) => active || !shortcut.inSession);
  return [
    ...keyed,
    ...(active ? commandsFor(active) : []).filter(({ label }) => !keyed.some((each) => each.label === label)),
    ...PAGES.map((page) => ({ label: `Go to ${page.title}`, run: () => go(page.path) })),
    ...THEMES.map(([name, label]) => ({ label: `Theme: ${label}`, run: () => (theme.value = name) })),
    { label: "Sign out", run: signOut },
  ];
}

export const Palette = ({ shortcuts, onClose }: DialogProps & { shortcuts: ShortcutEntry[] }) => (
  <Picker
    title="Commands"
    label="Command or session"
    placeholder="A command, or a session's name"
    entries={[...commandEntries(shortcuts), ...sessionEntries(false), ...(machineViews.value?.paletteEntries() ?? [])]}
    onClose={onClose}
  />
);
