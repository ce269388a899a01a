/** What the hub holds. The panel never works out a session's state itself: an event only prompts it to ask again. */

import { computed, signal } from "@preact/signals";
import { get } from "../api/client";
import type { Api, Card, HubEvent, Session } from "../api/types";
import { cardDrafts, sessionOfCard, setCardDraft, settleCardDraft } from "./cardDrafts";
import { clearFormsAbout, followMoves } from "./drafts";

export const about = signal<Api["About"] | null>(null);
export const sessions = signal<ReadonlyMap<string, Session>>(new Map());
export const cards = signal<readonly Card[]>([]);

export type Feature = Api["About"]["in_use"][number];
const FEATURES: Feature[] = ["memory", "style"];
/** The features that hold something. The others have no row in the sidebar. */
export const inUse = signal<readonly Feature[]>([]);

/** The hub says so too, the next time that it is asked. */
export function noteUse(feature: Feature): void {
  if (!inUse.peek().includes(feature)) inUse.value = [...inUse.peek(), feature];
}

export const newestFirst = computed(() => [...sessions.value.values()].sort((a, b) => b.updated_at - a.updated_at));
export const recentFolders = computed(() => [
  ...new Set(newestFirst.value.filter((session) => !session.parent).map(projectOf)),
]);

export const hostTitle = (name: string) => about.value?.hosts.find((host) => host.name === name)?.title ?? name;
export const titleOf = (session: Session | undefined) => session?.title ?? "Untitled session";
export const isBusy = ({ status, awaited, worker }: Session) =>
  ["running", "waiting", "paused"].includes(status) || awaited.length > 0 || worker?.state === "queued";

/** It can take no more messages. */
export const hasEnded = ({ moved_to, worker, worktree }: Session) =>
  moved_to !== null || (!worker && !worktree?.pruned && (worktree?.state ?? "open") !== "open");

const byParent = computed(() => {
  const workers = new Map<string | null, Session[]>();
  for (const session of sessions.value.values()) {
    // One that has moved is listed as the worker that carries it on.
    if (session.parent && !session.archived && !session.moved_to)
      workers.set(session.parent, [...(workers.get(session.parent) ?? []), session]);
  }
  return workers;
});

export const workersOf = (id: string) => byParent.value.get(id) ?? [];

/** The session that a worker's tree hangs from. */
export function topOf(session: Session): Session {
  const parent = sessions.value.get(session.parent ?? "");
  return parent ? topOf(parent) : session;
}

export function projectOf({ cwd, worktree, worker }: Session): string {
  if (worker) return worker.project;
  return worktree ? worktree.origin + cwd.slice(worktree.path.length) : cwd;
}

/** A reply that was on its way must not bring one of these back. */
const deleted = new Set<string>();

export function keep(session: Session): Session {
  if (deleted.has(session.id)) return session;
  const known = sessions.peek().get(session.id);
  if (!known || known.updated_at <= session.updated_at) {
    sessions.value = new Map(sessions.peek()).set(session.id, session);
  }
  if (session.moved_to) followMoves(successorOf);
  return session;
}

/** The session that carries on one that was moved, through any number of moves. */
export function successorOf(id: string): string | undefined {
  const next = sessions.peek().get(id)?.moved_to;
  return next ? (successorOf(next) ?? next) : undefined;
}

export function keepCard(now: Card): void {
  cards.value = cards.peek().map((card) => (card.id === now.id && card.revision < now.revision ? now : card));
}

/** What is in its prompt box stays, since the person may be typing there. */
export function forget(id: string): void {
  deleted.add(id);
  sessions.value = new Map([...sessions.peek()].filter(([each]) => each !== id));
  cards.value = cards.peek().filter((card) => card.session !== id);
  for (const card of Object.keys(cardDrafts.peek())) if (sessionOfCard(card) === id) setCardDraft(card, null);
  clearFormsAbout(id);
}

export function forgetAll(): void {
  [about.value, sessions.value, cards.value, inUse.value] = [null, new Map(), [], []];
}

export function closeCard(closed: Api["CardClosed"]): void {
  settleCardDraft(closed);
  cards.value = cards.peek().filter((card) => card.id !== closed.card);
}

/** Gives the point after which the stream must be followed. */
export async function loadAll(): Promise<number> {
  const [listed, described] = await Promise.all([get<Api["SessionList"]>("sessions"), get<Api["About"]>("hub")]);
  cards.value = (await get<Api["CardList"]>("cards")).cards;
  sessions.value = new Map(listed.sessions.map((session) => [session.id, session]));
  followMoves(successorOf);
  about.value = described;
  inUse.value = described.in_use;
  return listed.seq;
}

const CHANGES_NO_STATE =
  /^(text|reasoning|tool|decision|notice|note|files|checkpoint|picture|card.changed|message.expanded|turn.changes|usage.windows|memory)/;

export const changesState = (event: HubEvent) => !CHANGES_NO_STATE.test(event.type);

export function noteEvent(event: HubEvent): void {
  if (event.type === "session.deleted") return forget(event.session);
  if (event.type === "card.opened" && !cards.peek().some((card) => card.id === event.card)) {
    cards.value = [...cards.peek(), event.details];
  }
  if (event.type === "card.changed") keepCard(event.details);
  if (event.type === "card.closed") closeCard(event);
  if (event.type === "turn.ended" && FEATURES.some((each) => !inUse.peek().includes(each))) void refreshUse();
  if (changesState(event)) void refresh(event.session);
}

/** A turn may have stored the first memory or proposal, or the person may have added the first machine. */
export const refreshUse = () =>
  get<Api["About"]>("hub").then(
    ({ in_use }) => in_use.forEach(noteUse),
    () => undefined,
  );

const refreshing = new Map<string, { again: boolean }>();

async function refresh(id: string): Promise<void> {
  const running = refreshing.get(id);
  if (running) return void (running.again = true);
  const state = { again: true };
  refreshing.set(id, state);
  try {
    while (state.again) {
      state.again = false;
      keep(await get<Session>(`sessions/${id}`));
    }
  } catch {
    // The stream breaks along with this request, and connecting again loads everything.
  } finally {
    refreshing.delete(id);
  }
}
