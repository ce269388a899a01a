/** The end of what each running command has written. The hub does not store it, and sends it again after a break. */

import { signal } from "@preact/signals";
import type { Api, HubEvent } from "../api/types";

export interface Tail {
  text: string;
  /** In code points, as the hub counts. */
  end: number;
  /** Something came before `text`. */
  cut: boolean;
  ended: boolean;
}

const MAX_CHARACTERS = 8000;
const MAX_ENDED = 20;

const tails = signal<ReadonlyMap<string, Tail>>(new Map());
const keyOf = ({ session, call }: { session: string; call: string }) => `${session} ${call}`;

export const tailOf = (call: Api["ToolStarted"]) => tails.value.get(keyOf(call));
export const forgetOutput = () => (tails.value = new Map());

export function extended(known: Tail | undefined, { offset, text, ended }: Api["ToolOutput"]): Tail {
  const before = known && offset <= known.end ? known : { text: "", end: offset, cut: offset > 0 };
  const fresh = [...text].slice(before.end - offset);
  // A progress bar rewrites its line thousands of times, and only the last state is worth the room.
  const whole = [...rewritten(before.text + fresh.join(""))];
  return {
    text: whole.slice(-MAX_CHARACTERS).join(""),
    end: before.end + fresh.length,
    cut: before.cut || whole.length > MAX_CHARACTERS,
    ended,
  };
}

/** A carriage return at the very end stays, since a line feed may follow it in the next piece. */
const rewritten = (text: string) =>
  text
    .replace(/\r+/g, "\r")
    .replaceAll("\r\n", "\n")
    .split("\n")
    .map((line) => line.slice(line.slice(0, -1).lastIndexOf("\r") + 1))
    .join("\n");

export function noteOutput(event: HubEvent): void {
  if (event.type !== "tool.output" && event.type !== "tool.finished") return;
  const key = keyOf(event);
  const known = tails.peek().get(key);
  // A command that goes on in the background has not ended when its call does.
  if (event.type === "tool.finished" && !known?.ended) return;
  const next = new Map(tails.peek());
  if (event.type === "tool.output") next.set(key, extended(known, event));
  else next.delete(key);
  for (const [old] of [...next].filter(([, tail]) => tail.ended).slice(0, -MAX_ENDED)) next.delete(old);
  tails.value = next;
}
