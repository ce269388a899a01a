/** What the person has entered on cards. It outlives its card, so that text which the agent never got can be offered. */

import type { Api, Mode } from "../api/types";
import { machine } from "./machine";
import { peekStored, putStored, stored } from "./stored";

export interface Given {
  chosen: string[];
  typed: string;
}

export interface CardDraft {
  /** What the card asked, for when it has gone. */
  about?: string;
  reason?: string;
  /** By question id. */
  given?: Record<string, Given>;
  plan?: string;
  mode?: Mode;
  /** The hub's card does not have `plan` and `mode` yet. */
  unsaved?: boolean;
  route?: Api["RouteChange"];
  addFolders?: boolean;
  /** The text as the person has changed it since the card closed. */
  leftover?: string;
}

/** By card id. */
export const cardDraftsOn = (on: string) => stored<Record<string, CardDraft>>("draft.cards", {}, on);
export const cardDrafts = cardDraftsOn(machine);

export function setCardDraft(card: string, now: CardDraft | null, on = machine): void {
  const drafts = cardDraftsOn(on);
  const others = Object.fromEntries(Object.entries(drafts.peek()).filter(([id]) => id !== card));
  drafts.value = now ? { ...drafts.peek(), [card]: now } : others;
}

export const sessionOfCard = (card: string) => card.slice(0, card.lastIndexOf("-"));

export function typedIn({ plan, given = {}, reason }: CardDraft): string {
  const texts = [plan, ...Object.values(given).map(({ typed }) => typed), reason];
  return texts.filter((text) => text?.trim()).join("\n\n");
}

/** Forgets what the card's answer carried, through whichever door it came. */
export function settleCardDraft({ card, by, message, answers, plan }: Api["CardClosed"], on = machine): void {
  const kept = cardDraftsOn(on).peek()[card];
  if (!kept || kept.leftover !== undefined) return;
  const answered = by === "user";
  const said = answered ? [message, ...Object.values(answers ?? {}).flat()] : [];
  const left: CardDraft = {
    about: kept.about,
    reason: said.includes(kept.reason?.trim() ?? "") ? undefined : kept.reason,
    given: Object.fromEntries(Object.entries(kept.given ?? {}).filter(([, { typed }]) => !said.includes(typed.trim()))),
    plan: answered && (!kept.unsaved || kept.plan === plan) ? undefined : kept.plan,
  };
  setCardDraft(card, typedIn(left) ? left : null, on);
}

// Release 0.1.0 kept edited plans under a name of their own.
for (const [card, plan] of (peekStored("plans") ?? []) as [string, string][])
  setCardDraft(card, { plan, unsaved: true });
putStored("plans", null);
