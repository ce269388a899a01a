/** Keeps the panel in step with the hub: a snapshot, then the stream from that point, and both again after any break. */

import { signal } from "@preact/signals";
import { hasCode, token } from "../api/client";
import type { HubEvent } from "../api/types";
import { announce, announcement, pageTitle } from "./attention";
import { forgetAll, inUse, loadAll, noteEvent } from "./hub";
import { forgetOutput, noteOutput } from "./output";
import { savePlansQuietly } from "./plans";
import { noteProcesses } from "./processes";
import { noteProposals, refreshProposalsIfUsed } from "./proposals";
import { shownSessions } from "./router";
import { say, toast } from "./toasts";
import { catchUpTranscripts, feedTranscripts, follow as followTranscript } from "./transcripts";

export const connection = signal<"connecting" | "live" | "lost" | "signed-out">("connecting");

const LONGEST_WAIT_MS = 4000;
const LONG_ABSENCE_MS = 30_000;
let socket: WebSocket | undefined;
let attempt = 0;
let failures = 0;
let retry: number | undefined;

export async function connect(): Promise<void> {
  const mine = ++attempt;
  clearTimeout(retry);
  socket?.close();
  try {
    if (!token.peek()) return showSignIn();
    shownSessions.peek().forEach(followTranscript); // a long one need not wait for the snapshot
    const seq = await loadAll();
    if (mine === attempt) follow(seq, mine);
    else if (!token.peek()) showSignIn();
  } catch (error) {
    if (mine !== attempt) return;
    if (hasCode(error, "unauthorized")) showSignIn();
    else tryAgainSoon();
  }
}

function showSignIn(): void {
  connection.value = "signed-out";
  forgetAll();
  [pageTitle.value, announcement.value, toast.value] = ["", "", null];
}

function follow(seq: number, mine: number): void {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/stream?after=${seq}`, [
    "bridge",
    `token.${token.peek()}`,
  ]);
  forgetOutput();
  catchUpTranscripts();
  socket.onopen = () => {
    failures = 0;
    connection.value = "live";
    void savePlansQuietly();
  };
  socket.onmessage = ({ data }: MessageEvent<string>) => {
    const event = JSON.parse(data) as HubEvent;
    // The hub could not store it, so it has no place in a transcript.
    if (event.type === "notice" && !event.seq) return say(event.text, true);
    noteEvent(event);
    noteOutput(event);
    noteProcesses(event);
    noteProposals(event);
    feedTranscripts(event);
    announce(event);
  };
  socket.onclose = () => mine === attempt && tryAgainSoon();
}

function tryAgainSoon(): void {
  connection.value = "lost";
  retry = window.setTimeout(() => void connect(), Math.min(250 * 2 ** failures++, LONGEST_WAIT_MS));
}

export function stayConnected(): void {
  token.subscribe(() => void connect());
  // A socket can die unnoticed while the network changes or a phone sleeps.
  addEventListener("online", () => void connect());
  addEventListener("offline", () => void connect());
  inUse.subscribe(refreshProposalsIfUsed);
  // The person may have answered one in a terminal.
  addEventListener("focus", refreshProposalsIfUsed);
  let hiddenAt = Date.now();
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) hiddenAt = Date.now();
    else if (Date.now() - hiddenAt > LONG_ABSENCE_MS) void connect();
  });
}
