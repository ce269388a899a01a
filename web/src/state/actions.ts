/** What the person can do to a session, from any part of the panel. */

import { call } from "../api/client";
import type { Api, Mode, Session } from "../api/types";
import { keep } from "./hub";
import { go, sessionPath } from "./router";
import { reportFailure } from "./toasts";

export const change = (id: string, body: Api["SessionChange"]) =>
  call<Session>("PATCH", `sessions/${id}`, body).then(keep);
export const create = (body: Api["NewSession"]) => call<Session>("POST", "sessions", body).then(keep);
export const send = (id: string, body: Api["NewMessage"]) =>
  call<Api["Accepted"]>("POST", `sessions/${id}/messages`, body);

export const setMode = (id: string, mode: Mode) => reportFailure(change(id, { mode }));
export const setArchived = (id: string, archived: boolean) => reportFailure(change(id, { archived }));
export const stop = (id: string) =>
  reportFailure(call<Session>("POST", `sessions/${id}/stop`, {}, { repeatable: true }).then(keep));

export async function move(id: string, body: Api["Move"]): Promise<void> {
  go(sessionPath(keep(await call<Session>("POST", `sessions/${id}/move`, body)).id));
}
