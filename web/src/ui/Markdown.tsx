/** The parser and the sanitiser are a third of the panel, and Home seldom needs them. Until they come, text is plain. */

import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { connection, hubIsAway } from "../state/connection";
import type { Formatted } from "./Formatted";

const formatted = signal<typeof Formatted | null>(null);

export function loadMarkdown(): void {
  // A browser remembers a failed import until a reload.
  if (hubIsAway.value) return;
  import("./Formatted").then(
    (module) => (formatted.value = module.Formatted),
    () => undefined,
  );
}

export function Markdown(props: { text: string; growing?: boolean }) {
  const View = formatted.value;
  const state = !View && connection.value;
  useEffect(() => void (state && loadMarkdown()), [state]);
  if (View) return <View {...props} />;
  return (
    <div class="markdown">
      <p class="plain">{props.text}</p>
    </div>
  );
}
