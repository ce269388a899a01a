/** Tells the hub when the person is at this page. That holds push messages back, and marks where an absence begins. */

import { effect, signal } from "@preact/signals";
import { newKey, token } from "../api/client";
import type { Api } from "../api/types";
import { connection } from "../state/connection";

const REPEAT_MS = 20_000;
const page = newKey();
let reportedAt = -Infinity;
let opened = true;

/** Counts the absences that have ended. */
export const returns = signal(0);

async function report(here: boolean): Promise<void> {
  if (!token.peek()) return;
  reportedAt = here ? Date.now() : -Infinity;
  const body: Api["Presence"] = { page, here, opened: here && opened };
  // Unlike other requests, this one must outlast a page that is closing.
  const response = await fetch("/api/presence", {
    method: "PUT",
    headers: { Authorization: `Bearer ${token.peek()}` },
    body: JSON.stringify(body),
    keepalive: true,
  });
  if (!response.ok || !here) return;
  opened = false;
  if (((await response.json()) as Api["Arrival"]).back) returns.value++;
}

function arrive(): void {
  if (!document.hidden && Math.abs(Date.now() - reportedAt) >= REPEAT_MS) report(true).catch(() => undefined);
}

function leave(): void {
  if (reportedAt > 0) report(false).catch(() => undefined);
}

export function watchPresence(): void {
  for (const type of ["keydown", "pointerdown", "wheel"])
    addEventListener(type, arrive, { capture: true, passive: true });
  // A browser makes up a move when the page shifts under a pointer that lies still.
  addEventListener("pointermove", (event) => (event.movementX || event.movementY) && document.hasFocus() && arrive());
  addEventListener("focus", arrive);
  addEventListener("blur", leave);
  addEventListener("pagehide", leave);
  document.addEventListener("visibilitychange", () => (document.hidden ? leave() : arrive()));
  // A connection that comes back at night is not the person.
  effect(() => void (connection.value === "live" && opened && document.hasFocus() && arrive()));
}
