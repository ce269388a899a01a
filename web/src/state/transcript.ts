/** One session's events, folded into what is shown. Items change in place, and are redrawn at most once a frame. */

import { batch, signal, type Signal } from "@preact/signals";
import type { Api, HubEvent } from "../api/types";
import {
  isAsked,
  stillCounting,
  type Carded,
  type Item,
  type Request,
  type RewindMark,
  type ToolCall,
  type Words,
} from "./items";

type Written = Pick<Words, "text"> & Partial<Pick<Words, "streaming" | "partial">>;

const NEW_CARD: Carded = { closed: undefined, review: undefined, overruled: false };

const stale = new Set<Signal<number>>();

function redraw(revision: Signal<number>): void {
  if (!stale.size) {
    requestAnimationFrame(() => {
      const due = [...stale];
      stale.clear();
      batch(() => due.forEach((each) => each.value++));
    });
  }
  stale.add(revision);
}

export class Transcript {
  /** Those that still count. */
  items: Item[] = [];
  /** Messages that the agent has yet to get. They join `items` when it does. */
  readonly queued = new Map<string, Words>();
  readonly revision = signal(0);
  lastSeq = 0;
  lastRewind = 0;
  private turns = 0;
  /** Rewound ones too, since undoing a rewind brings them back. */
  private readonly all: Item[] = [];
  private readonly words = new Map<string, Words>();
  private readonly calls = new Map<string, ToolCall>();
  private readonly requests = new Map<string, Request>();
  private readonly cards = new Map<string, Api["Card"]>();

  add(event: HubEvent): void {
    if (event.seq === null || event.seq <= this.lastSeq) return;
    this.lastSeq = event.seq;
    const shown = { key: String(event.seq), seq: event.seq, revision: signal(0) };
    if (event.type === "turn.started") this.turns++;
    switch (event.type) {
      case "message":
        if (event.from_worker) return this.append({ ...shown, kind: "remark", event });
        if (event.role === "assistant") return this.write("assistant", event.id, event.agent, event);
        // The hub serves an event as it was stored, and 0.1.0 stored no `files`.
        return this.addUserMessage(event, {
          ...event,
          files: event.files ?? [],
          ...shown,
          kind: "user",
          streaming: false,
        });
      case "reasoning":
        return this.write("reasoning", event.id, event.agent, event);
      case "message.retracted":
        return this.retract(event.message);
      case "turn.started":
      case "message.steered":
      case "message.dropped":
        return this.dequeue(event.message ?? "", event.type !== "message.dropped");
      case "tool.started": {
        const call: ToolCall = { ...shown, kind: "tool", started: event, requests: [], children: [] };
        this.append(call, event.agent);
        return void this.calls.set(event.call, call);
      }
      case "decision":
        if (event.within) return this.addRequest(event, event.within);
        return this.update(event.call, { decision: event });
      case "tool.finished":
        return this.update(event.call, { finished: event });
      case "reviewer.asked":
        return this.noteCard(event.call, { card: event.details, withReviewer: true });
      case "reviewer.answered":
        return this.noteCard(event.call, { review: event.review });
      case "reviewer.overruled":
        return this.noteCard(event.call, { overruled: true }, event.card);
      case "card.opened":
        this.cards.set(event.card, event.details);
        return this.noteCard(event.call, { card: event.details, withReviewer: false });
      case "card.changed":
        this.cards.set(event.card, event.details);
        return this.noteCard(event.call, { card: event.details });
      case "card.closed": {
        const card = this.cards.get(event.card);
        this.cards.delete(event.card);
        if (card && !card.permission) this.append({ ...shown, kind: "card", card, closed: event }, card.agent);
        return this.noteCard(event.call, { closed: event, withReviewer: false });
      }
      case "turn.ended":
        if (event.status === "failed") this.cutDrafts();
        // A pause has its own remark.
        if (event.status !== "completed" && !event.paused) this.append({ ...shown, kind: "remark", event });
        return;
      case "cut":
        for (const { call, state } of event.cut.calls) this.update(call, { cutOff: state === "unknown" });
        return this.append({ ...shown, kind: "remark", event });
      case "turn.changes":
        return this.append({ ...shown, kind: "changes", event, turn: event.message ?? String(this.turns) });
      case "rewound":
        return this.rewind({ ...shown, kind: "rewind", event, folded: [] });
      case "dispatched":
        return event.replaces ? this.append({ ...shown, kind: "remark", event }) : undefined;
      case "memory.recalled":
        return this.noteRecalled(event);
      case "route.chosen":
      case "message.expanded":
      case "paused":
      case "resumed":
      case "compacted":
      case "forked":
      case "notice":
      case "mode.changed":
      case "handover":
      case "briefed":
      case "picture":
        return this.append({ ...shown, kind: "remark", event });
    }
  }

  /** The text so far of a message that is still being written. */
  draft(kind: "assistant" | "reasoning", id: string, agent: string | null, text: string): void {
    if (this.words.get(kind + id)?.streaming !== false) this.write(kind, id, agent, { text, streaming: true });
  }

  private rewind(mark: RewindMark): void {
    const earlier = this.items;
    mark.before = earlier.filter(isAsked).find((words) => words.id === mark.event.message);
    this.all.push(mark);
    this.items = stillCounting(this.all);
    const kept = new Set(this.items);
    mark.folded = earlier.filter((item) => !kept.has(item) && item.seq !== mark.event.undoes);
    this.lastRewind = mark.seq;
    redraw(this.revision);
  }

  /** Its entry stays, so that a copy of the draft that is shown later is known to be over. */
  private retract(id: string): void {
    for (const kind of ["assistant", "reasoning"] as const) {
      const key = kind + id;
      const known = this.words.get(key);
      const empty = { text: "", images: [], files: [], streaming: false, partial: false };
      this.words.set(key, { key, seq: this.lastSeq, id, kind, revision: signal(0), ...empty });
      if (known?.streaming) this.remove(known);
    }
  }

  private remove(item: Item): void {
    const parent = [...this.calls.values()].find((call) => call.children.includes(item));
    for (const items of parent ? [parent.children] : [this.items, this.all]) {
      if (items.includes(item)) items.splice(items.indexOf(item), 1);
    }
    redraw((parent ?? this).revision);
  }

  /** A hub that died mid-message never stored that message, so nothing else would end it. */
  private cutDrafts(): void {
    for (const item of this.items) {
      if ("streaming" in item && item.streaming)
        redraw(Object.assign(item, { streaming: false, partial: true }).revision);
    }
  }

  private write(kind: Words["kind"], id: string, agent: string | null, now: Written): void {
    const content = { text: now.text, streaming: now.streaming ?? false, partial: now.partial ?? false };
    const key = kind + id;
    const known = this.words.get(key);
    if (known?.streaming) return redraw(Object.assign(known, content).revision);
    const shown = { key: known ? key + this.lastSeq : key, seq: this.lastSeq, revision: signal(0) };
    const words: Words = { ...shown, id, kind, images: [], files: [], ...content };
    this.words.set(key, words);
    this.append(words, agent);
  }

  private addUserMessage(event: Api["Message"], words: Words): void {
    if (event.imported) return this.append(words);
    this.queued.set(event.id, words);
    redraw(this.revision);
  }

  private noteRecalled({ message, memories }: Api["MemoriesRecalled"]): void {
    const words = this.queued.get(message) ?? this.all.findLast((item) => isAsked(item) && item.id === message);
    if (words) redraw(Object.assign(words, { recalled: memories }).revision);
  }

  private dequeue(id: string, delivered: boolean): void {
    const words = this.queued.get(id);
    this.queued.delete(id);
    if (words && delivered) this.append({ ...words, seq: this.lastSeq });
    redraw(this.revision);
  }

  private addRequest(decision: Api["Decided"], command: string): void {
    const known = this.requests.get(decision.call);
    const request = Object.assign(known ?? {}, { decision });
    this.requests.set(decision.call, request);
    if (!known) this.calls.get(command)?.requests.push(request);
    this.update(command, {});
  }

  /** A host can use a call's id again, so with `card` nothing is noted on a later call that has another. */
  private noteCard(call: string, change: Carded, card?: string): void {
    const request = this.requests.get(call);
    const carded = request ?? this.calls.get(call);
    if (!carded || (card && carded.card?.id !== card)) return;
    if (change.card && change.card.id !== carded.card?.id) Object.assign(carded, NEW_CARD);
    Object.assign(carded, change);
    this.update(request?.decision.within ?? call, {});
  }

  private update(id: string, change: Partial<ToolCall>): void {
    const call = this.calls.get(id);
    if (call) redraw(Object.assign(call, change).revision);
  }

  private append(item: Item, agent: string | null = null): void {
    const parent = agent === null ? undefined : this.calls.get(agent);
    for (const items of parent ? [parent.children] : [this.items, this.all]) items.push(item);
    redraw((parent ?? this).revision);
  }
}
