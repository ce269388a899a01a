/** Keeps `others` in step. The local hub tells of all remote machines on one socket, however many there are. */

import { batch, computed, effect, signal } from "@preact/signals";
import { get, LOCALLY, openSocket, token } from "../api/client";
import type { Api, Card, HubEvent, Session } from "../api/types";
import { hasAttachedFiles } from "../session/drafts";
import { finishedOn, needOf, tell, withdraw } from "../state/attention";
import { settleCardDraft } from "../state/cardDrafts";
import { connect, connection, onWaking } from "../state/connection";
import { changesState, isBusy } from "../state/hub";
import { isRemote, LOCAL, machine } from "../state/machine";
import { others, type OtherMachine } from "../state/others";

export type Link = Api["MachineView"];

/** By name. Null until the hub has told. */
export const links = signal<readonly Link[] | null>(null);

const LONGEST_WAIT_MS = 4000;
/** Of each kind, in one piece of news. */
const MAX_TOLD = 5;

/** Cards that were answered from this page. News that was on its way must not bring one back. */
const answered = new Set<string>();

const byId = (sessions: readonly Session[]) => new Map(sessions.map((session) => [session.id, session]));

export const shownOf = ({ name, state, sessions, cards }: Link): OtherMachine => ({
  name,
  up: state === "up",
  sessions: byId(sessions),
  cards,
});

const known = (name: string) => others.peek().find((other) => other.name === name);

function put(given: OtherMachine): void {
  const now = { ...given, cards: given.cards.filter(({ id }) => !answered.has(`${given.name}:${id}`)) };
  const before = known(now.name);
  const rest = others.peek().filter((other) => other !== before);
  others.value = [...rest, now].sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  if (before) announceChanges(before, now);
}

function change(name: string, how: (other: OtherMachine) => Partial<OtherMachine>): void {
  const other = known(name);
  if (other) put({ ...other, ...how(other) });
}

function missingFrom(these: readonly Card[], those: readonly Card[]): Card[] {
  const ids = new Set(these.map(({ id }) => id));
  return those.filter(({ id }) => !ids.has(id));
}

function announceChanges(before: OtherMachine, { name, cards, sessions }: OtherMachine): void {
  for (const card of missingFrom(before.cards, cards).slice(0, MAX_TOLD))
    tell(card.session, needOf(card), card.id, name, sessions);
  for (const card of missingFrom(cards, before.cards)) void withdraw(card.id, name);
  const turned = [...sessions.values()].filter(
    (now) => !now.parent && isBusy(before.sessions.get(now.id) ?? now) !== isBusy(now),
  );
  for (const session of turned.slice(0, MAX_TOLD)) {
    const finished = finishedOn(name);
    const rest = finished.peek().filter((id) => id !== session.id && sessions.has(id));
    finished.value = isBusy(session) ? rest : [...rest, session.id];
    if (!isBusy(session))
      tell(session.id, session.status === "failed" ? "Failed" : "Finished", session.id, name, sessions);
  }
}

export function closeOtherCard(name: string, card: string, closed: Api["CardClosed"]): void {
  answered.add(`${name}:${card}`);
  batch(() => {
    settleCardDraft({ ...closed, card }, name);
    change(name, () => ({}));
  });
}

function noteNews({ names, changed }: Api["MachineNews"]): void {
  const all = new Map([...(links.peek() ?? []), ...changed].map((link) => [link.name, link]));
  batch(() => {
    links.value = names.flatMap((name) => all.get(name) ?? []);
    others.value = others.peek().filter(({ name }) => name === LOCAL || names.includes(name));
    for (const link of changed) if (link.name !== machine) put(shownOf(link));
  });
  const isBack = changed.some(({ name, state }) => name === machine && state === "up");
  if (isBack && connection.peek() === "lost") void connect();
}

function openNews(): Promise<WebSocket> {
  const socket = openSocket("machines-stream", LOCAL);
  socket.onmessage = ({ data }: MessageEvent<string>) => noteNews(JSON.parse(data) as Api["MachineNews"]);
  return Promise.resolve(socket);
}

/** To a remote machine's page, the local hub is one of the others. */
async function openLocal(): Promise<WebSocket> {
  const { sessions, seq } = await get<Api["SessionList"]>("sessions", LOCALLY);
  const { cards } = await get<Api["CardList"]>("cards", LOCALLY);
  put({ name: LOCAL, up: true, sessions: byId(sessions), cards });
  const socket = openSocket(`stream?after=${seq}`, LOCAL);
  socket.onmessage = ({ data }: MessageEvent<string>) => noteLocal(JSON.parse(data) as HubEvent);
  return socket;
}

function noteLocal(event: HubEvent): void {
  if (event.type === "session.deleted") {
    return change(LOCAL, ({ sessions, cards }) => ({
      sessions: byId([...sessions.values()].filter(({ id }) => id !== event.session)),
      cards: cards.filter(({ session }) => session !== event.session),
    }));
  }
  if (event.type === "card.closed") closeOtherCard(LOCAL, event.card, event);
  if (event.type === "card.opened" || event.type === "card.changed")
    change(LOCAL, ({ cards }) => ({ cards: [...cards.filter(({ id }) => id !== event.card), event.details] }));
  if (!changesState(event)) return;
  get<Session>(`sessions/${event.session}`, LOCALLY).then(
    (now) =>
      change(LOCAL, ({ sessions }) => {
        const isOlder = (sessions.get(now.id)?.updated_at ?? 0) > now.updated_at;
        return isOlder ? {} : { sessions: new Map(sessions).set(now.id, now) };
      }),
    () => undefined, // The stream breaks along with it, and opening that again loads everything.
  );
}

/** Opens a socket again after each break, until the function that it gives is called. */
function keepOpen(open: () => Promise<WebSocket>, onLost: () => void): () => void {
  let [socket, timer, failures, ended] = [undefined as WebSocket | undefined, 0, 0, false];
  const retry = () => {
    if (ended) return;
    onLost();
    timer = window.setTimeout(start, Math.min(250 * 2 ** failures++, LONGEST_WAIT_MS));
  };
  const start = () =>
    void open().then((made) => {
      if (ended) return made.close();
      socket = Object.assign(made, { onopen: () => (failures = 0), onclose: retry });
    }, retry);
  start();
  return () => {
    ended = true;
    clearTimeout(timer);
    socket?.close();
  };
}

export function watch(): void {
  const wakings = signal(0);
  onWaking(() => wakings.value++);
  const markDown = (local: boolean) => () => {
    for (const { name, up } of others.peek()) if (up && (name === LOCAL) === local) change(name, () => ({ up: false }));
  };
  const signedIn = computed(() => connection.value !== "signed-out");
  effect(() => {
    void wakings.value;
    if (!token.value || !signedIn.value) return void ([others.value, links.value] = [[], null]);
    const ends = [keepOpen(openNews, markDown(false)), ...(isRemote ? [keepOpen(openLocal, markDown(true))] : [])];
    return () => ends.forEach((end) => end());
  });
  // Going to another machine loads the panel anew, and files are too large to be stored meanwhile.
  addEventListener("beforeunload", (event) => hasAttachedFiles() && event.preventDefault());
}
