import { Undo2 } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Paths } from "../changes/parts";
import { hasEnded, sessions } from "../state/hub";
import { isAsked, type Item, type RewindMark } from "../state/items";
import { Fold } from "../ui/Fold";
import { counted } from "../ui/format";
import { Sentences } from "../ui/Sentences";
import { quoted } from "./messages";
import { openUndo } from "./open";

const FIRST_ITEMS = 60;

interface Props {
  mark: RewindMark;
  /** It was itself taken back by a later one. */
  rewound: boolean;
  inner: (items: Item[]) => ComponentChildren;
}

function headline({ event, before }: RewindMark): string {
  if (event.undoes !== null) return "The rewind was undone";
  if (event.merge) return "The merge was taken back";
  const what = !event.conversation ? "Files rewound" : event.files ? "Rewound" : "Conversation rewound";
  return before ? `${what} to before ${quoted(before)}` : what;
}

/** Stands where the session went back, and holds what no longer counts. */
export function Rewound({ mark, rewound, inner }: Props) {
  const { event, folded } = mark;
  const [shown, setShown] = useState(FIRST_ITEMS);
  const session = sessions.value.get(event.session);
  const messages = folded.filter(isAsked).length;
  const canUndo = !rewound && session && (event.merge || !hasEnded(session)) && (event.undoes === null || messages > 0);
  const paths = (label: string, listed: string[]) =>
    listed.length > 0 && (
      <Fold summary={`${counted(listed.length, "file")} ${label}`}>
        <Paths paths={listed} />
      </Fold>
    );
  return (
    <div class="rewound" role="group" aria-label="Rewind">
      <div class="row">
        <Undo2 />
        <p class="grow">{headline(mark)}</p>
        {canUndo && <button onClick={() => openUndo(event.session, mark.seq)}>Undo…</button>}
      </div>
      <Sentences class="muted" texts={event.git} />
      <Sentences class="notice warning" heading="Not taken back" texts={event.irreversible} />
      {paths("went back", event.paths)}
      {paths("stayed", event.kept)}
      {folded.length > 0 && (
        <Fold
          class="forgotten"
          summary={messages ? `${counted(messages, "message")} that the agent has forgotten` : "What came since"}
        >
          {inner(folded.slice(0, shown))}
          {folded.length > shown && (
            <button class="more" onClick={() => setShown(shown * 4)}>
              Show later: {folded.length - shown} more
            </button>
          )}
        </Fold>
      )}
    </div>
  );
}
