/** What a transcript is made of. */

import type { Signal } from "@preact/signals";
import type { Api } from "../api/types";

interface Shown {
  key: string;
  /** Where in the log it took its place. For a message that was queued, that is when the agent got it. */
  seq: number;
  revision: Signal<number>;
}

export interface Words extends Shown {
  kind: "user" | "assistant" | "reasoning";
  id: string;
  text: string;
  images: Api["Attachment"][];
  files: Api["AttachedFile"][];
  /** What the model got, where that is not what was typed. */
  prompt?: string | null;
  /** The notes that the model got with it. */
  recalled?: Api["Memory"][];
  streaming: boolean;
  partial: boolean;
  from_parent?: boolean;
  untrusted?: boolean;
  /** The hub sent it, so that a cut turn goes on. */
  resumes?: boolean;
}

/** What became of a call's card, if it had one. */
export interface Carded {
  card?: Api["Card"];
  closed?: Api["CardClosed"];
  /** The reviewer has the card, so the person cannot answer it. */
  withReviewer?: boolean;
  review?: Api["Review"];
  overruled?: boolean;
}

export interface Request extends Carded {
  decision: Api["Decided"];
}

export interface ToolCall extends Shown, Carded {
  kind: "tool";
  started: Api["ToolStarted"];
  decision?: Api["Decided"];
  finished?: Api["ToolFinished"];
  /** It was running when the hub or the host ended, so it may have taken effect. */
  cutOff?: boolean;
  /** What the command asked of the hub while it ran, such as connections. */
  requests: Request[];
  /** What the subagent that it started did. */
  children: Item[];
}

export interface SettledCard extends Shown {
  kind: "card";
  card: Api["Card"];
  closed: Api["CardClosed"];
}

export interface Remark extends Shown {
  kind: "remark";
  event: Api[
    | "Notice"
    | "ModeChanged"
    | "TurnEnded"
    | "Handover"
    | "Briefed"
    | "Dispatched"
    | "RouteChosen"
    | "Picture"
    | "Message"
    | "CutOff"
    | "Paused"
    | "Resumed"
    | "Forked"
    | "Compacted"
    | "MessageExpanded"];
}

export interface TurnSummary extends Shown {
  kind: "changes";
  event: Api["TurnChanges"];
  /** How the Changes page knows the turn. */
  turn: string;
}

export interface RewindMark extends Shown {
  kind: "rewind";
  event: Api["Rewound"];
  /** The message before which the session went. */
  before?: Words;
  /** What stopped counting with it. */
  folded: Item[];
}

export type Item = Words | ToolCall | SettledCard | Remark | TurnSummary | RewindMark;

/** All that a search looks at in an item. */
export function textOf(item: Item): string {
  switch (item.kind) {
    case "tool":
      return [
        item.started.title,
        item.finished?.output,
        item.finished?.diff,
        item.review?.reason,
        ...item.children.map(textOf),
      ].join("\n");
    case "card":
      return [item.card.plan?.text, ...item.card.questions.map((question) => question.text)].join("\n");
    case "remark":
      if (item.event.type === "route.chosen") return item.event.route.summary;
      return "text" in item.event ? item.event.text : "";
    case "changes":
      return item.event.files.map((file) => file.path).join("\n");
    case "rewind":
      return [...item.event.paths, ...item.folded.map(textOf)].join("\n");
    default:
      return [item.text, ...item.files.map((file) => file.name), ...(item.recalled ?? []).map(({ text }) => text)].join(
        "\n",
      );
  }
}

export const isFromCheck = ({ id }: Words) => id.startsWith("check-");

/** From the prompt box, an agent's words or forwarded text would pass for the person's own, and be expanded. */
export const isOwn = (words: Words) => !words.from_parent && !words.untrusted && !words.resumes && !isFromCheck(words);

export const isAsked = (item: Item): item is Words => item.kind === "user";

/**
 * Takes all the items that there have been, oldest first, and gives those that no rewind passes over. A rewind that is
 * passed over has no effect itself, which is how one is undone. This mirrors `bridge/model/counting.py`.
 */
export function stillCounting(all: Item[]): Item[] {
  const kept: Item[] = [];
  const queued = new Set<number>();
  let since = Infinity;
  for (const item of all.toReversed()) {
    if (item.seq >= since || queued.has(item.seq)) continue;
    kept.push(item);
    if (item.kind !== "rewind" || item.event.since === null) continue;
    since = item.event.since;
    item.event.queued.forEach((seq) => queued.add(seq));
  }
  return kept.reverse();
}
