/** When a card goes, the next takes its place under the finger. So for a moment no card takes an answer. */

import { signal } from "@preact/signals";

const COOLDOWN_MS = 900;

export const coolingDown = signal(false);
let timer: number | undefined;

export function startCooldown(): void {
  clearTimeout(timer);
  coolingDown.value = true;
  timer = setTimeout(endCooldown, COOLDOWN_MS);
}

export const endCooldown = () => (coolingDown.value = false);

/** A press that comes too early begins the wait again, so that a run of taps is one action however long it is. */
export function isTooEarly(): boolean {
  if (coolingDown.peek()) startCooldown();
  return coolingDown.peek();
}
