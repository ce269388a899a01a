import type { ButtonHTMLAttributes } from "preact";
import { coolingDown } from "./cooldown";

/** Not `disabled`, which would hide an early press from the cooldown. */
export const AnswerButton = (props: ButtonHTMLAttributes<HTMLButtonElement>) => (
  <button {...props} aria-disabled={coolingDown.value} />
);
