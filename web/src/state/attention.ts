/** Telling the person that a session needs them or has finished: the tab's title and icon, and notifications. */

import { computed, effect, signal } from "@preact/signals";
import type { Card, HubEvent } from "../api/types";
import { sessions, titleOf } from "./hub";
import { LOCAL, machine, rootOf } from "./machine";
import { openCardCount } from "./others";
import { sessionPath, shownSessions, visit } from "./router";
import { stored } from "./stored";

export const wantsNotifications = stored("notifications", true, LOCAL);
export const pageTitle = signal("");
/** For screen readers, which do not notice a change elsewhere on the page. */
export const announcement = signal("");

export const finishedOn = (on: string) => stored<string[]>("finished", [], on);
const finished = finishedOn(machine);
const looking = signal(document.hasFocus());

/** Sessions that finished while the person was not looking at them. */
export const unseen = computed(() => finished.value.filter((id) => sessions.value.get(id)?.archived === false));

export function needOf(card: Card): string {
  if (card.permission) return `Allow ${card.permission.title || card.permission.tool}?`;
  return card.questions[0]?.text ?? "A plan is ready for you";
}

export function announce(event: HubEvent): void {
  if (event.type === "card.opened") tell(event.session, needOf(event.details), event.card);
  if (event.type === "card.closed") void withdraw(event.card);
  if (event.type === "turn.started") finished.value = finished.peek().filter((id) => id !== event.session);
  if (event.type === "turn.ended" && event.status !== "stopped" && !event.paused) {
    const session = sessions.peek().get(event.session);
    if (session?.parent) return; // its result goes to its parent
    const more = session?.awaited.length || session?.queue.some((queued) => !queued.quiet);
    if (event.status === "completed" && more) return; // it has more to do
    finished.value = [...new Set([...finished.peek(), event.session])];
    tell(event.session, event.error ?? "Finished", event.session);
  }
}

const tagOn = (on: string, tag: string) => (on ? `${on}:${tag}` : tag);

export function tell(session: string, body: string, tag: string, on = machine, known = sessions.peek()): void {
  // The machine comes first, where no title can push it out of view.
  const title = (on ? `On ${on}: ` : "") + titleOf(known.get(session));
  announcement.value = `${title}: ${body}`;
  if (looking.peek() || !wantsNotifications.peek() || !canNotify() || Notification.permission !== "granted") return;
  // With one tag, several open tabs give one notification.
  const options = {
    body,
    tag: tagOn(on, tag),
    icon: "/icon-192.png",
    data: { path: rootOf(on) + sessionPath(session) },
  };
  void navigator.serviceWorker.ready.then((worker) => worker.showNotification(title, options));
}

export async function withdraw(tag: string, on = machine): Promise<void> {
  if (!canNotify()) return;
  const worker = await navigator.serviceWorker.ready;
  (await worker.getNotifications({ tag: tagOn(on, tag) })).forEach((notification) => notification.close());
}

/** Browsers offer both only on loopback and over HTTPS. */
export const canNotify = () => "Notification" in window && "serviceWorker" in navigator;

export const notificationPermission = signal(canNotify() ? Notification.permission : null);

export function wantNotifications(wanted: boolean): void {
  wantsNotifications.value = wanted;
  if (wanted) void Notification.requestPermission().then((given) => (notificationPermission.value = given));
}

export function watchAttention(): void {
  addEventListener("focus", () => (looking.value = true));
  addEventListener("blur", () => (looking.value = false));
  effect(() => {
    const left = finished.value.filter((id) => !(looking.value && shownSessions.value.includes(id)));
    if (left.length < finished.value.length) finished.value = left;
  });
  effect(() => {
    const count = openCardCount.value + unseen.value.length;
    document.title = `${count ? `(${count}) ` : ""}${[machine, pageTitle.value, "bridge"].filter(Boolean).join(" · ")}`;
    document.querySelector("link[rel=icon]")?.setAttribute("href", count ? "/icon-waiting.svg" : "/icon.svg");
    if ("setAppBadge" in navigator) navigator.setAppBadge(count).catch(() => undefined);
  });
  if (canNotify()) {
    navigator.serviceWorker.register("/worker.js").catch(() => undefined);
    navigator.serviceWorker.onmessage = ({ data }: MessageEvent<{ path: string }>) =>
      visit(location.origin + data.path);
  }
}
