/** What a new session starts from, in place of the project's present files. */

export interface Start {
  /** A `topic` is an issue or a pull request, whose text the agent gets. */
  kind: "branch" | "topic";
  name: string;
  title?: string;
}

/** A bare number can be a branch's name too, so the branches decide. */
export function startFrom(typed: string, branches: string[]): Start {
  const name = typed.trim();
  if (branches.includes(name)) return { kind: "branch", name };
  if (/^#?\d+$/.test(name)) return { kind: "topic", name: name.replace(/^#?/, "#") };
  return { kind: /^https?:\/\//i.test(name) ? "topic" : "branch", name };
}
