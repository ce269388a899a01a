import type { Mode } from "../api/types";
import { openFiles } from "../files/open";
import { openPreview } from "../preview/open";
import { findIn } from "../session/find";
import { setMode, stop } from "../state/actions";
import { unseen } from "../state/attention";
import { cards } from "../state/hub";
import { pageUrl } from "../state/machine";
import { others } from "../state/others";
import { activeSession, changesPath, go, sessionPath, visit } from "../state/router";
import { say } from "../state/toasts";
import { Dialog } from "../ui/Dialog";
import { MODE_LABELS } from "../ui/format";
import type { Command } from "../ui/Menu";
import { openDialog, type DialogProps } from "./dialogs";
import { listed } from "./listed";
import { Palette } from "./Palette";

// On a Mac, Option alone types characters.
const onMac = /Mac|iPhone|iPad/.test(navigator.userAgent);
const MODIFIER = onMac ? "⌃⌥" : "Alt+";
export const PALETTE_KEYS = onMac ? "⌘K" : "Ctrl+K";

export interface Shortcut extends Command {
  key: string;
  inSession?: boolean;
}

const CODES: Record<string, string> = { Period: ".", Slash: "/" };

/** Auto comes last, out of its order, since fingers know 5 as Full. */
const BY_DIGIT: Mode[] = ["read-only", "plan", "ask", "workspace", "full", "auto"];

const keysOf = (shortcut: Shortcut) => MODIFIER + shortcut.key;

export function openPalette(): void {
  const entries = shortcuts().map((shortcut) => ({ ...shortcut, hint: keysOf(shortcut) }));
  openDialog((props) => <Palette shortcuts={entries} {...props} />);
}

export function startNew(): void {
  go("/");
  requestAnimationFrame(() => document.querySelector<HTMLElement>("textarea[data-prompt]")?.focus());
}

function goToNeedy(): void {
  const needy = [...cards.value.map((card) => card.session), ...unseen.value];
  const nextHere = needy.find((id) => id !== activeSession.value);
  const [elsewhere] = others.value.flatMap(({ name, up, cards }) =>
    up ? cards.map((card) => pageUrl(sessionPath(card.session), name)) : [],
  );
  if (!nextHere && elsewhere) return visit(elsewhere);
  const next = nextHere ?? needy[0];
  if (!next) return say("Nothing needs you.");
  go(sessionPath(next));
  requestAnimationFrame(() => document.querySelector<HTMLElement>(".card")?.focus());
}

function step(by: number): void {
  const index = listed.value.findIndex((session) => session.id === activeSession.value);
  const next = listed.value.at(index < 0 ? Math.min(by, 0) : (index + by) % listed.value.length);
  if (next) go(sessionPath(next.id));
}

const inSession = (key: string, label: string, act: (id: string) => unknown): Shortcut => ({
  key,
  label,
  inSession: true,
  run: () => activeSession.value && act(activeSession.value),
});

/** None is a bare key: a stray press must not change a mode. */
export const shortcuts = (): Shortcut[] => [
  { key: "N", label: "New session", run: startNew },
  { key: "A", label: "Go to the next session that needs you", run: goToNeedy },
  { key: "J", label: "Next session", run: () => step(1) },
  { key: "K", label: "Previous session", run: () => step(-1) },
  inSession(".", "Stop", stop),
  inSession("C", "Show changes", (id) => go(changesPath(id))),
  inSession("O", "Browse files", (id) => openFiles(id)),
  inSession("P", "Show the preview", (id) => openPreview(id)),
  inSession("S", "Find in this session", findIn),
  ...BY_DIGIT.map((mode, index) =>
    inSession(String(index + 1), `Mode: ${MODE_LABELS[mode]}`, (id) => setMode(id, mode)),
  ),
  { key: "/", label: "Show shortcuts", run: () => openDialog((props) => <Help {...props} />) },
];

export function listenForShortcuts(): void {
  addEventListener("keydown", (event) => {
    const key = CODES[event.code] ?? /^(?:Key|Digit)(.)$/.exec(event.code)?.[1];
    const palette = (onMac ? event.metaKey : event.ctrlKey) && !event.altKey && event.key === "k";
    const modified = event.altKey && !event.metaKey && event.ctrlKey === onMac;
    const run = palette ? openPalette : modified && shortcuts().find((shortcut) => shortcut.key === key)?.run;
    if (!run || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    run();
  });
}

function Help({ onClose }: DialogProps) {
  const rows = [
    ["Command palette", PALETTE_KEYS],
    ...shortcuts().map((shortcut) => [shortcut.label, keysOf(shortcut)]),
    ["Send, or queue while the agent works", "Enter"],
    ["Send into the running turn", "Ctrl+Enter"],
    ["New line", "Shift+Enter"],
    ["Complete a /command or an @path", "Tab"],
    ["Earlier messages, in an empty box", "↑"],
  ];
  return (
    <Dialog title="Shortcuts" onClose={onClose}>
      <dl class="keys">
        {rows.map(([label, keys]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>
              <kbd>{keys}</kbd>
            </dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
