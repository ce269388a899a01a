import { useLayoutEffect, useRef } from "preact/hooks";
import type { ToolCall } from "../state/items";
import { tailOf } from "../state/output";

const NEAR_END = 24;

/** It follows new lines until the person scrolls up in it. */
export function LiveOutput({ call: { started, finished } }: { call: ToolCall }) {
  const tail = tailOf(started);
  const box = useRef<HTMLPreElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (box.current && following.current) box.current.scrollTop = box.current.scrollHeight;
  }, [tail]);
  if (!tail?.text.trim()) return null;
  return (
    <div class="live">
      {finished && (tail.ended || finished.ok) && (
        <p class="muted small">{tail.ended ? "It has ended." : "It goes on in the background."}</p>
      )}
      <pre
        ref={box}
        class="output"
        role="group"
        aria-label="Live output"
        tabIndex={0}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
          (following.current = scrollHeight - scrollTop - clientHeight < NEAR_END)
        }
      >
        {tail.cut && "…\n"}
        {tail.text.trimEnd()}
      </pre>
    </div>
  );
}
