import { createContext, type ButtonHTMLAttributes } from "preact";
import { useContext } from "preact/hooks";
import { coolingDown } from "./cooldown";

/** Whether the card's machine is out of reach. Its fields still take text. */
export const Offline = createContext(false);

/** Not `disabled`, which would hide an early press from the cooldown. */
export function AnswerButton(props: ButtonHTMLAttributes<HTMLButtonElement>) {
  return <button {...props} aria-disabled={useContext(Offline) || coolingDown.value} />;
}
