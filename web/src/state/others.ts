/** The machines besides the page's own. It stays empty unless one was added: only then is `machines/watch.ts` loaded. */

import { computed, signal } from "@preact/signals";
import { createContext, type FunctionComponent } from "preact";
import { useContext } from "preact/hooks";
import type { Card, Session } from "../api/types";
import { cards, sessions } from "./hub";
import { machine } from "./machine";

export interface OtherMachine {
  name: string;
  /** If not, its sessions and cards are the last that were known. */
  up: boolean;
  sessions: ReadonlyMap<string, Session>;
  cards: readonly Card[];
}

/** Of one machine. A flood from there must not bury the cards of the rest. */
export const MAX_OTHER_CARDS = 20;

/** On a remote machine's page, the local one is among them. */
export const others = signal<readonly OtherMachine[]>([]);

/** What `machines/views.ts` draws. */
interface MachineViews {
  MachineBanner: FunctionComponent;
  MachineButton: FunctionComponent<{ path?: string }>;
  SidebarMachines: FunctionComponent;
  LastKnown: FunctionComponent;
  OtherSessions: FunctionComponent<{ other: OtherMachine; text: string; archived: boolean }>;
  OtherCard: FunctionComponent<{ other: OtherMachine; card: Card }>;
  OtherLeftover: FunctionComponent<{ other: OtherMachine; card: string }>;
  leftoversOn: (other: OtherMachine) => string[];
  paletteEntries: () => { label: string; hint?: string; run: () => void }[];
}

/** It is set before `others` is filled. */
export const machineViews = signal<MachineViews | null>(null);

export const openCardCount = computed(() =>
  others.value.reduce((count, other) => count + other.cards.length, cards.value.length),
);

/** Set around what a page shows of another machine. */
export const ShownMachine = createContext<OtherMachine | null>(null);

export const useMachine = () => useContext(ShownMachine)?.name ?? machine;

export const useSession = (id: string) => (useContext(ShownMachine)?.sessions ?? sessions.value).get(id);
