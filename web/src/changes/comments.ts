import { stored } from "../state/stored";

export interface Place {
  path: string;
  line: number;
  /** A removed line has its number from before the change. */
  removed: boolean;
  code: string;
}

export interface Comment extends Place {
  text: string;
}

export const commentsOf = (session: string) => stored<Comment[]>(`comments.${session}`, []);

export const samePlace = (a: Place, b: Place) =>
  a.path === b.path && a.line === b.line && a.removed === b.removed && a.code === b.code;

export function asMessage(comments: Comment[]): string {
  const entries = comments
    .toSorted((a, b) => a.path.localeCompare(b.path) || a.line - b.line)
    .map(({ path, line, removed, code, text }) => `${path}:${line}${removed ? " (removed)" : ""}\n> ${code}\n${text}`);
  return ["My comments on your changes:", ...entries].join("\n\n");
}
