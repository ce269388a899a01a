/** Keeps the panel in step with the hub: a snapshot, then the stream from that point, and both again after any break. */

import { computed, signal } from "@preact/signals";
import { hasCode, isUnreachable, LINK_FAULTS, messageOf, openSocket, token } from "../api/client";
import type { HubEvent } from "../api/types";
import { announce, announcement, pageTitle } from "./attention";
import { forgetAll, inUse, loadAll, noteEvent } from "./hub";
import { isRemote } from "./machine";
import { forgetOutput, noteOutput } from "./output";
import { savePlansQuietly } from "./plans";
import { noteProcesses } from "./processes";
import { noteProposals, refreshProposalsIfUsed } from "./proposals";
import { shownSessions } from "./router";
import { say, toast } from "./toasts";
import { catchUpTranscripts, feedTranscripts, follow as followTranscript } from "./transcripts";

export const connection = signal<"connecting" | "live" | "lost" | "signed-out">("connecting");

/** On a remote machine's page: why the local hub, which does answer, cannot reach that machine. */
export const linkProblem = signal<string | null>(null);

/** The hub that serves the panel's own files cannot be reached. */
export const hubIsAway = computed(() => connection.value === "lost" && linkProblem.value === null);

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
    if (hasCode(error, "unauthorized")) return showSignIn();
    const hubAnswered = hasCode(error, ...LINK_FAULTS) || !isUnreachable(error);
    linkProblem.value = isRemote && hubAnswered ? messageOf(error) : null;
    tryAgainSoon();
  }
}

function showSignIn(): void {
  connection.value = "signed-out";
  forgetAll();
  [pageTitle.value, announcement.value, toast.value] = ["", "", null];
}

function follow(seq: number, mine: number): void {
  socket = openSocket(`stream?after=${seq}`);
  forgetOutput();
  catchUpTranscripts();
  socket.onopen = () => {
    failures = 0;
    [connection.value, linkProblem.value] = ["live", null];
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
  socket.onclose = () => {
    if (mine !== attempt) return;
    // The link is the likelier cause. If it was the local hub, the next try shows that.
    if (isRemote) linkProblem.value = "";
    tryAgainSoon();
  };
}

function tryAgainSoon(): void {
  connection.value = "lost";
  retry = window.setTimeout(() => void connect(), Math.min(250 * 2 ** failures++, LONGEST_WAIT_MS));
}

export function stayConnected(): void {
  token.subscribe(() => void connect());
  onWaking(() => void connect());
  inUse.subscribe(refreshProposalsIfUsed);
  // The person may have answered one in a terminal.
  addEventListener("focus", refreshProposalsIfUsed);
}

/** A socket can die unnoticed while the network changes or a phone sleeps. */
export function onWaking(reconnect: () => void): void {
  addEventListener("online", reconnect);
  addEventListener("offline", reconnect);
  let hiddenAt = Date.now();
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) hiddenAt = Date.now();
    else if (Date.now() - hiddenAt > LONG_ABSENCE_MS) reconnect();
  });
}
