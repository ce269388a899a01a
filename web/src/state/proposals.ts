/** The changes to style guides that wait for the person. An event only prompts the panel to ask. */

import { signal } from "@preact/signals";
import { get } from "../api/client";
import type { Api, HubEvent } from "../api/types";
import { inUse, noteUse } from "./hub";

export const proposals = signal<Api["StyleProposals"]["proposals"]>([]);

export const stylePath = (project: string) => `/style?${new URLSearchParams({ project })}`;

let round = 0;

export async function refreshProposals(): Promise<void> {
  const mine = ++round;
  // A request fails along with the stream, and connecting again repeats it.
  const answer = await get<Api["StyleProposals"]>("style-guide/proposals").catch(() => null);
  if (!answer || mine !== round) return;
  proposals.value = answer.proposals;
  if (answer.proposals.length) noteUse("style");
}

/** Asking makes the hub load the feature, so a panel that has no use for it never does. */
export const refreshProposalsIfUsed = () => void (inUse.peek().includes("style") && refreshProposals());

export function noteProposals(event: HubEvent): void {
  if (event.type === "notice" && event.style_proposal) void refreshProposals();
  if (event.type === "turn.ended" || event.type === "session.deleted") refreshProposalsIfUsed();
}
