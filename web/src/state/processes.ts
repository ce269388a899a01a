/** Tells when a session's list of background processes must be asked for again. */

import { signal } from "@preact/signals";
import type { HubEvent } from "../api/types";

const changes = signal<Readonly<Record<string, number>>>({});

export const processesVersion = (session: string) => changes.value[session] ?? 0;

export function noteProcesses({ type, session }: HubEvent): void {
  if (type === "processes") changes.value = { ...changes.peek(), [session]: (changes.peek()[session] ?? 0) + 1 };
}
