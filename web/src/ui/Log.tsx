import { useLayoutEffect, useRef } from "preact/hooks";

const NEAR_END = 24;

/** A program's output. It opens at its end, and follows new lines until the person scrolls up in it. */
export function Log({ label, text }: { label: string; text: string }) {
  const box = useRef<HTMLPreElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (box.current && following.current) box.current.scrollTop = box.current.scrollHeight;
  }, [text]);
  return (
    <pre
      ref={box}
      class="output"
      role="group"
      aria-label={label}
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
        (following.current = scrollHeight - scrollTop - clientHeight < NEAR_END)
      }
    >
      {text.trimEnd()}
    </pre>
  );
}
