/** What is open beside each conversation, such as its files or its preview. A session shows one at a time. */

import { signal } from "@preact/signals";
import type { VNode } from "preact";
import type { Session } from "../api/types";
import { address, go, sessionPath, shownSessions } from "./router";

export interface AsideProps {
  session: Session;
  onClose: () => void;
}

export interface Aside {
  /** Names the region. Opening another aside of this title draws it anew and keeps its components' state. */
  title: string;
  draw: (props: AsideProps) => VNode;
}

const asides = signal<Readonly<Record<string, Aside | undefined>>>({});

export const asideOf = (session: string) => asides.value[session];

/** From another page, it goes to the conversation first. */
export function openAside(session: string, aside: Aside): void {
  asides.value = { ...asides.peek(), [session]: aside };
  const onShow = shownSessions.peek().includes(session) && /^\/sessions\/[\w-]+$/.test(address.peek().pathname);
  if (!onShow) go(sessionPath(session));
}

export function closeAside(session: string): void {
  asides.value = { ...asides.peek(), [session]: undefined };
}
