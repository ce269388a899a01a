/** The up arrow brings back earlier messages. It starts only in an empty box, so it never replaces what was typed. */

import { useRef } from "preact/hooks";
import type { Draft } from "../session/drafts";
import { reportFailure } from "../state/toasts";
import { sentBefore, type Destination } from "./sources";

interface Walk {
  /** The empty box, and then the messages from the newest. */
  texts: Promise<string[]>;
  index: number;
  shown: string;
}

/** Gives a handler that tells whether the key was its own. */
export function useRecall(draft: Draft, to: Destination) {
  const current = useRef<Walk | null>(null);
  const step = async (walk: Walk, by: number) => {
    const texts = await walk.texts.catch((error: unknown) => {
      current.current = null;
      throw error;
    });
    if (current.current !== walk || draft.text.peek() !== walk.shown) return;
    walk.index = Math.min(Math.max(walk.index + by, 0), texts.length - 1);
    // A text area hands back every line break as a line feed.
    draft.type((walk.shown = texts[walk.index]?.replace(/\r\n?/g, "\n") ?? ""));
    if (!walk.index) current.current = null;
  };
  return (event: KeyboardEvent & { currentTarget: HTMLTextAreaElement }): boolean => {
    const by = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (!by || event.shiftKey || event.ctrlKey || event.metaKey || event.altKey) return false;
    const { value, selectionStart: caret } = event.currentTarget;
    if (current.current?.shown !== value) current.current = null;
    if (!value && by > 0)
      current.current ??= { texts: sentBefore(to).then((all) => ["", ...all]), index: 0, shown: "" };
    // Once the caret is inside the text, the arrows move it.
    if (!current.current || (caret !== value.length && (caret > 0 || by < 0))) return false;
    reportFailure(step(current.current, by));
    return true;
  };
}
