import type { ToolCall } from "../state/items";
import { tailOf } from "../state/output";
import { Log } from "../ui/Log";

export function LiveOutput({ call: { started, finished } }: { call: ToolCall }) {
  const tail = tailOf(started);
  if (!tail?.text.trim()) return null;
  return (
    <div class="live">
      {finished && (tail.ended || finished.ok) && (
        <p class="muted small">{tail.ended ? "It has ended." : "It goes on in the background."}</p>
      )}
      <Log label="Live output" text={(tail.cut ? "…\n" : "") + tail.text} />
    </div>
  );
}
