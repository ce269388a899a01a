import { signal } from "@preact/signals";
import { useContext } from "preact/hooks";
import type { Api, Effort, Mode } from "../api/types";
import { about } from "../state/hub";
import { ShownMachine } from "../state/others";

export const MODE_LABELS: Record<Mode, string> = {
  "read-only": "Read-only",
  plan: "Plan",
  ask: "Ask",
  workspace: "Workspace",
  auto: "Auto",
  full: "Full",
};
export const MODES = Object.keys(MODE_LABELS) as Mode[];

export const EFFORT_LABELS: Record<Effort, string> = {
  none: "None",
  minimal: "Minimal",
  low: "Low",
  medium: "Medium",
  high: "High",
  xhigh: "Extra high",
  max: "Max",
  ultra: "Ultra",
};
export const EFFORTS = Object.keys(EFFORT_LABELS) as Effort[];

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const short = (count: number) => compact.format(count);
export const dollars = (cost: number) => (cost > 0 && cost < 0.005 ? "<$0.01" : `$${cost.toFixed(2)}`);
/** To the digit, for a limit or a price that can be far below a cent. */
export const exactDollars = (cost: number) =>
  `$${cost.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: cost < 0.1 ? 6 : 2 })}`;
export const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export function duration(seconds: number): string {
  const whole = Math.max(1, Math.round(seconds));
  return whole < 60 ? `${whole} s` : `${Math.floor(whole / 60)} min ${whole % 60} s`;
}
export const toolName = (tool: string) =>
  tool
    .replace(/^mcp__/, "")
    .replace(/^bridge_+/, "bridge ")
    .replaceAll("__", " ");
/** The name of one of bridge's own tools, however its host spells it. */
export const hubToolOf = (tool: string) => /^(?:mcp__bridge(?:_\d+)?__|bridge_)([a-z_]+)$/.exec(tool)?.[1];
export const lastName = (path: string) => path.split("/").filter(Boolean).at(-1) ?? "/";

/** The start of a text, on one line. */
export function excerpt(text: string, length = 60): string {
  const characters = [
    ...text
      .trim()
      .slice(0, length * 8)
      .replace(/\s+/g, " "),
  ];
  return characters.length > length ? `${characters.slice(0, length).join("")}…` : characters.join("");
}

export function size(bytes: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  const amount = bytes / 1024 ** power;
  return `${amount.toFixed(power && amount < 100 ? 1 : 0)} ${units[power]}`;
}

export function spent({ cost, input_tokens, output_tokens, unpriced_tokens }: Api["Totals"]): string {
  const tokens = input_tokens + output_tokens;
  const unpriced = unpriced_tokens ? ` + ${short(unpriced_tokens)} unpriced tokens` : "";
  return cost ? dollars(cost) + unpriced : tokens ? `${short(tokens)} tokens` : "";
}

export function withTilde(path: string): string {
  const home = about.value?.home;
  return home && home !== "/" && `${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}

/** Another machine has another home, so its paths stay whole. */
export const useTilde = () => (useContext(ShownMachine) ? (path: string) => path : withTilde);

/** For a menu, which cuts off the end of a long path. */
export const nameFirst = (path: string) => `${lastName(path)} (${withTilde(path)})`;

const now = signal(Date.now() / 1000);
setInterval(() => (now.value = Date.now() / 1000), 20_000);

export function ago(time: number): string {
  const minutes = Math.floor((now.value - time) / 60);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(time * 1000).toLocaleDateString(undefined, { month: "short", day: "numeric" });
}

export const moment = (time: number) =>
  new Date(time * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** With no more than is needed, as in "14:30", "Tue 02:00" or "Mar 3, 02:00". */
export function shortTime(time: number): string {
  const date = new Date(time * 1000);
  const today = date.toDateString() === new Date(now.value * 1000).toDateString();
  const thisWeek = time > now.value && time - now.value < 6 * 86_400;
  const day = today ? {} : thisWeek ? ({ weekday: "short" } as const) : ({ month: "short", day: "numeric" } as const);
  return date.toLocaleString(undefined, { ...day, hour: "numeric", minute: "2-digit" });
}

export const hasPassed = (time: number) => time <= now.value;

export function groupBy<Each>(all: Iterable<Each>, keyOf: (each: Each) => string): [string, Each[]][] {
  const groups = new Map<string, Each[]>();
  for (const each of all) {
    const group = groups.get(keyOf(each)) ?? [];
    group.push(each);
    groups.set(keyOf(each), group);
  }
  return [...groups];
}

/** As in "2 images and 1 file". Empty if there are none. */
export const attachedTo = ({ images, files }: { images: unknown[]; files: unknown[] }) =>
  [images.length && counted(images.length, "image"), files.length && counted(files.length, "file")]
    .filter(Boolean)
    .join(" and ");
