/** Which part of a prompt can be completed, and with what. Nothing here touches the page or the hub. */

import type { Api } from "../api/types";

export interface Token {
  kind: "command" | "argument" | "path";
  /** What a completion replaces. It can end after the caret. */
  start: number;
  end: number;
  /** What is typed before the caret, without `/`, `@` and quotes. */
  query: string;
  /** The command to which an argument belongs. */
  command?: string;
}

export interface Option {
  insert: string;
  label: string;
  hint?: string;
  detail?: string;
  source?: string;
  /** More can follow it, as after a folder, so it gets no space. */
  open?: boolean;
}

// An `@` inside a word is part of an address.
const MENTION = /(?<=^|[\s([{])@(?:"([^"]*)|([^\s"]*))$/;
const LONGEST_PATH = 1000;

export function tokenAt(text: string, caret: number): Token | null {
  const [before, after] = [text.slice(0, caret), text.slice(caret)];
  const token = (kind: Token["kind"], typed: string, query: string, rest = /^\S*/): Token => ({
    kind,
    query,
    start: caret - typed.length,
    end: caret + (rest.exec(after)?.[0].length ?? 0),
  });
  // A second slash makes it a path, and so text.
  const name = /^\s*\/[^\s/]*(?:\s|$)/.test(text) && /^\s*\/(\S*)$/.exec(before)?.[1];
  if (typeof name === "string") return token("command", `/${name}`, name);
  const line = before.slice(Math.max(before.lastIndexOf("\n") + 1, caret - LONGEST_PATH));
  const [typed, quoted, bare] = MENTION.exec(line) ?? [];
  if (typed && quoted !== undefined) return token("path", typed, quoted, /^(?:[^"\n@]*"(?!\w))?/);
  if (typed) return token("path", typed, bare ?? "", /^[^\s)\]},;]*/);
  const [, command, argument = ""] = /^\s*\/([^\s/]+) +(\S*)$/.exec(before) ?? [];
  return command ? { ...token("argument", argument, argument), command: command.toLowerCase() } : null;
}

/** The text with an option in the token's place, and where the caret goes. */
export function completed(text: string, { start, end }: Token, { insert, open }: Option): [string, number] {
  const rest = text.slice(end);
  const gap = open || /^[ )\]},;]/.test(rest) ? "" : " ";
  // In a quoted folder, typing goes on inside the quotes.
  const shift = open ? -Number(insert.endsWith('"')) : Number(!!gap || rest.startsWith(" "));
  return [text.slice(0, start) + insert + gap + rest, start + insert.length + shift];
}

/** Those that match, the closest first. A description counts only once the query is long enough to mean something. */
export function ranked(options: Option[], query: string): Option[] {
  const wanted = query.toLowerCase();
  const rankOf = ({ insert, detail = "" }: Option) => {
    const name = insert.replace(/^\//, "").toLowerCase();
    return [
      name === wanted,
      name.startsWith(wanted),
      name.split(/[:/_.-]/).some((part) => part.startsWith(wanted)),
      name.includes(wanted),
      wanted.length > 2 && ` ${detail.toLowerCase()}`.includes(` ${wanted}`),
    ].indexOf(true);
  };
  return options
    .map((option) => ({ option, rank: rankOf(option) }))
    .filter(({ rank }) => rank >= 0)
    .sort((a, b) => a.rank - b.rank)
    .map(({ option }) => option);
}

export const pathOption = ({ path, folder, mention }: Api["PathMatch"]): Option => ({
  insert: mention,
  label: folder && !path.endsWith("/") ? `${path}/` : path,
  open: folder,
});

/**
 * The option that Enter takes when the person has picked none, or -1 if Enter should send. It sends what is whole
 * already: a full name, a folder, a range of lines, or a command with no argument yet.
 */
export function presumed(text: string, token: Token, options: Option[]): number {
  const typed = text.slice(token.start, token.end);
  const whole = options.some(({ insert }) => insert === typed) || (token.kind !== "command" && /^$|\/"?$/.test(typed));
  const ranged = token.kind === "path" && /(:|#L)\d[\dL-]*$/.test(typed);
  return whole || ranged || !options.length ? -1 : 0;
}
