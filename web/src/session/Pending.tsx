/** What is still to come in a session: the agent's todos and the person's queued messages. */

import { Circle, CircleCheck, CircleDot, CircleSlash, X } from "lucide-preact";
import type { Api } from "../api/types";
import { isOwn } from "../state/items";
import { reportFailure } from "../state/toasts";
import type { Transcript } from "../state/transcript";
import { IconButton } from "../ui/basics";
import { Fold } from "../ui/Fold";
import { attachedTo } from "../ui/format";
import { takeBack } from "./queue";

const MARKS = { pending: Circle, in_progress: CircleDot, completed: CircleCheck, cancelled: CircleSlash };

export function Todos({ todos }: { todos: Api["Todo"][] }) {
  if (!todos.length) return null;
  const done = todos.filter((todo) => todo.status === "completed").length;
  const next = todos.find((todo) => todo.status === "in_progress") ?? todos.find((todo) => todo.status === "pending");
  const summary = (
    <>
      <span class="tool">
        Todos {done}/{todos.length}
      </span>
      <span class="cut">{next?.text}</span>
    </>
  );
  return (
    <Fold class="todos" summary={summary}>
      <ul tabIndex={0}>
        {todos.map(({ text, status, priority }, index) => {
          const Mark = MARKS[status];
          return (
            <li key={index} class={status}>
              <Mark role="img" aria-hidden={false} aria-label={status.replace("_", " ")} /> <span>{text}</span>
              {priority && (
                <span class={priority === "high" ? "tag caution" : "tag"}>
                  {priority}
                  <span class="unseen"> priority</span>
                </span>
              )}
            </li>
          );
        })}
      </ul>
    </Fold>
  );
}

export function Queue({ session, transcript }: { session: string; transcript: Transcript }) {
  void transcript.revision.value;
  // The message with which a cut turn goes on is the hub's, and Stop is what ends it.
  const queued = [...transcript.queued.values()].filter((message) => !message.resumes);
  if (!queued.length) return null;
  return (
    <ul class="queue" aria-label="Queued messages">
      {queued.map((message) => (
        <li key={message.id}>
          <span class="tag">queued</span>
          <span class="cut grow">{message.text}</span>
          <span class="muted">{attachedTo(message)}</span>
          <IconButton
            icon={X}
            label={isOwn(message) ? "Take back" : "Remove from the queue"}
            onClick={() => reportFailure(takeBack(session, message))}
          />
        </li>
      ))}
    </ul>
  );
}
