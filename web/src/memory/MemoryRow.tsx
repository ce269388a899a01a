import { useState } from "preact/hooks";
import { call, hasCode } from "../api/client";
import type { Api } from "../api/types";
import { openDialog, type DialogProps } from "../shell/dialogs";
import { focusWork } from "../shell/focus";
import { clearDrafts } from "../state/drafts";
import { Ago, Exact, Problem } from "../ui/basics";
import { FormDialog } from "../ui/Dialog";
import { useLoaded, useTask } from "../ui/hooks";
import { FOR_ALL, MemoryDialog } from "./MemoryDialog";
import { Author, Origin } from "./Origin";

const ACTIONS = { created: "Written", edited: "Edited", deleted: "Deleted", restored: "Restored" };

interface Props {
  memory: Api["Memory"];
  projects: string[];
  /** Gets the memory as it is after a change. */
  onChange: (memory: Api["Memory"]) => void;
  onErased: () => void;
}

export function MemoryRow({ memory, projects, onChange, onErased }: Props) {
  const { id, text, project, deleted_at } = memory;
  const task = useTask();
  const [history, setHistory] = useState(false);
  const act = (method: string, path: string, body?: object) =>
    task.run(() => call<Api["Memory"]>(method, path, body, { repeatable: true }).then(onChange));
  const edit = () =>
    openDialog((props) => (
      <MemoryDialog {...{ memory, projects }} project={project ?? FOR_ALL} onDone={onChange} {...props} />
    ));
  const erase = () => openDialog((props) => <Erasure memory={memory} onDone={onErased} {...props} />);
  const toggle = () => (deleted_at ? act("POST", `memories/${id}/restore`, {}) : act("DELETE", `memories/${id}`));
  return (
    <li class="padded memory" aria-busy={task.busy}>
      <p id={`memory-${id}`} class={deleted_at ? "typed muted" : "typed"}>
        <Exact text={text} />
      </p>
      <Origin memory={memory} />
      <div class="row" role="group" aria-labelledby={`memory-${id}`}>
        {/* One button does both, so the focus stays on it. A double click must not undo itself. */}
        <button class="inline" onClick={(event) => event.detail > 1 || toggle()}>
          {deleted_at ? "Restore" : "Delete"}
        </button>
        <button class="inline" onClick={deleted_at ? erase : edit}>
          {deleted_at ? "Erase for good…" : "Edit…"}
        </button>
        <button class="inline" aria-expanded={history} onClick={() => setHistory(!history)}>
          History
        </button>
      </div>
      <Problem text={task.problem} />
      {history && <History memory={memory} onPick={(text) => act("PATCH", `memories/${id}`, { text })} />}
    </li>
  );
}

function History({ memory, onPick }: { memory: Api["Memory"]; onPick: (text: string) => void }) {
  const { data, problem } = useLoaded<Api["MemoryWithHistory"]>(`memories/${memory.id}`, memory);
  return (
    <>
      <Problem text={problem} />
      <ul class="memory-history small" aria-label="History">
        {data?.history.toReversed().map(({ time, action, author, text }, index) => (
          <li key={index}>
            <span class="muted">
              {ACTIONS[action]} by <Author author={author} /> · <Ago time={time} />
            </span>
            {text !== memory.text && (action === "created" || action === "edited") && (
              <p class="typed">
                <Exact text={text} />{" "}
                {!memory.deleted_at && (
                  <button class="inline" onClick={() => onPick(text)}>
                    Use this text
                  </button>
                )}
              </p>
            )}
          </li>
        ))}
      </ul>
    </>
  );
}

function Erasure({ memory, onDone, onClose }: DialogProps & { memory: Api["Memory"]; onDone: () => void }) {
  const erase = async () => {
    // It is gone already if the reply to an earlier try was lost.
    await call("DELETE", `memories/${memory.id}?purge=true`).catch((error: unknown) => {
      if (!hasCode(error, "not_found")) throw error;
    });
    clearDrafts(`memory.${memory.id}`);
    requestAnimationFrame(focusWork);
    onDone();
  };
  return (
    <FormDialog danger title="Erase the memory" action="Erase" onClose={onClose} onSubmit={erase}>
      <p class="exact">
        <Exact text={memory.text} />
      </p>
      <p>It cannot be restored. The transcripts of sessions that wrote or recalled it still hold its text.</p>
    </FormDialog>
  );
}
