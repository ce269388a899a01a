import { X } from "lucide-preact";
import type { Api } from "../api/types";
import { HubText, IconButton } from "../ui/basics";
import type { Draft } from "./drafts";

/** What a built-in command such as `/help` answered. It stays above the prompt box until the next message. */
export function Answer({ draft }: { draft: Draft }) {
  const answer = draft.answer.value;
  return (
    <div role="status" class="answers">
      {answer && (
        <section class="answer" aria-label={`Answer to ${answer.command}`}>
          <header>
            <code>{answer.command}</code>
            <IconButton icon={X} label="Close the answer" onClick={() => (draft.answer.value = null)} />
          </header>
          {answer.context && <ContextBar {...answer.context} />}
          <div class="lines" tabIndex={0}>
            {answer.note.split("\n").map((line, index) => (
              <p key={index}>
                <HubText text={line.replace(/^(\/[^`]*?): /, "`$1` ")} />
              </p>
            ))}
          </div>
        </section>
      )}
    </div>
  );
}

function ContextBar({ tokens, window: room }: Api["ContextUse"]) {
  if (tokens === null || !room) return null;
  return (
    <span class="context">
      <meter aria-label="Context in use" value={tokens} max={room} high={room * 0.8} />
    </span>
  );
}
