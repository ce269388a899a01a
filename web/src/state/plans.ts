/** A plan's edit is saved to its card in the hub, so that `/build` and the terminal approve it too. */

import { call } from "../api/client";
import type { Api, Card } from "../api/types";
import { cardDrafts, setCardDraft } from "./cardDrafts";
import { cards, keepCard } from "./hub";

const PAUSE_MS = 300;
const PATIENCE_MS = 10_000;

export function shownPlan(card: string, { text, edited, mode, return_mode }: Api["Plan"]) {
  const kept = cardDrafts.value[card];
  const own = kept?.unsaved ? kept : {};
  return { text: own.plan ?? edited ?? text, mode: own.mode ?? mode ?? return_mode };
}

let timer: number | undefined;

export function editPlan(card: string, change: Pick<Api["PlanChange"], "plan" | "mode">): void {
  const kept = cardDrafts.peek()[card];
  const own = kept?.unsaved ? kept : {};
  const plan = change.plan ?? own.plan ?? cards.peek().find(({ id }) => id === card)?.plan?.edited ?? undefined;
  setCardDraft(card, { ...kept, plan, mode: change.mode ?? own.mode, unsaved: true });
  clearTimeout(timer);
  timer = window.setTimeout(() => void savePlansQuietly(), change.mode ? 0 : PAUSE_MS);
}

let saving: Promise<unknown> = Promise.resolve();

/** One after another, so that an older edit cannot overtake a newer one. With no `session`, those of all. */
export function savePlans(session?: string): Promise<unknown> {
  const open = () => cards.peek().filter((card) => !session || card.session === session);
  const saveAll = () => Promise.all(open().map(save));
  return (saving = saving.then(saveAll, saveAll));
}

/** An edit that cannot be saved stays in the browser, and is tried again with the next connection. */
export const savePlansQuietly = () => savePlans().catch(() => undefined);

async function save({ id }: Card): Promise<void> {
  const sent = cardDrafts.peek()[id];
  if (!sent?.unsaved) return;
  const body: Api["PlanChange"] = { plan: sent.plan, mode: sent.mode };
  const saved = await call<Card>("PATCH", `cards/${id}`, body, { patience: PATIENCE_MS });
  keepCard(saved);
  const now = cardDrafts.peek()[id];
  if (now?.unsaved && now.plan === sent.plan && now.mode === sent.mode)
    setCardDraft(id, { ...now, plan: saved.plan?.edited ?? undefined, unsaved: false });
}
