/** What the person can do to a session, from any part of the panel. */

import { call, PATIENTLY, type Options } from "../api/client";
import type { Api, Mode, Session } from "../api/types";
import { keep, sessions } from "./hub";
import { savePlans, savePlansQuietly } from "./plans";
import { go, sessionPath } from "./router";
import { reportFailure } from "./toasts";

export const change = (id: string, body: Api["SessionChange"]) =>
  call<Session>("PATCH", `sessions/${id}`, body).then(keep);

export async function create(body: Api["NewSession"]): Promise<Session> {
  const made = await call<Session>("POST", "sessions", body, body.base ? PATIENTLY : {});
  // This can be the reply to an old try whose own was lost, and the person may have used that session since.
  const now = sessions.peek().get(made.id) ?? made;
  const unused = now.title === made.title && now.mode === made.mode && now.worktree?.state === made.worktree?.state;
  return unused && !now.archived ? keep(made) : create(body);
}

export async function send(id: string, body: Api["NewMessage"], options: Options): Promise<Api["Accepted"]> {
  // `/build` approves the hub's copy of a plan, which must first be the one on show.
  if (/^\s*\/(build|mode)\b/i.test(body.text)) await savePlans(id);
  return call("POST", `sessions/${id}/messages`, body, options);
}

export const compact = (id: string) => send(id, { text: "/compact" }, { action: `compact.${id}` });

/** The hub keeps a plan's card through a change of mode only if it knows of the edit. */
export const setMode = (id: string, mode: Mode) => reportFailure(savePlansQuietly().then(() => change(id, { mode })));
export const stop = (id: string) =>
  reportFailure(call<Session>("POST", `sessions/${id}/stop`, {}, { repeatable: true }).then(keep));

export async function move(id: string, body: Api["Move"]): Promise<void> {
  go(sessionPath(keep(await call<Session>("POST", `sessions/${id}/move`, body)).id));
}
