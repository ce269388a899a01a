/** When a card goes, the next takes its place under the finger. So for a moment no card takes an answer. */

import { signal } from "@preact/signals";

const COOLDOWN_MS = 900;
const DOUBLE_TAP_MS = 500;

export const coolingDown = signal(false);
let timer: number | undefined;
let endsAt = 0;

function coolFor(milliseconds: number): void {
  endsAt = Math.max(endsAt, performance.now() + milliseconds);
  clearTimeout(timer);
  coolingDown.value = true;
  timer = window.setTimeout(endCooldown, endsAt - performance.now());
}

export const startCooldown = () => coolFor(COOLDOWN_MS);
export const endCooldown = () => (coolingDown.value = false);

/** A run of quick taps is one action however long it is, but a slower rhythm gets through. */
export function isTooEarly(): boolean {
  if (coolingDown.peek()) coolFor(DOUBLE_TAP_MS);
  return coolingDown.peek();
}
