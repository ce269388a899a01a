import { CircleAlert, CircleCheck, CircleDashed } from "lucide-preact";
import { useState } from "preact/hooks";
import { call, newKey } from "../api/client";
import type { Api } from "../api/types";
import { HubText, Problem } from "../ui/basics";
import { Dialog } from "../ui/Dialog";
import { useTask } from "../ui/hooks";

const MARKS = {
  worked: <CircleCheck class="good" aria-label="Worked" />,
  not_tried: <CircleDashed class="muted" aria-label="Not tried" />,
  unclear: <CircleDashed class="muted" aria-label="Unclear" />,
  failed: <CircleAlert class="caution" aria-label="Failed" />,
};

/** Asks first, since the turn is paid for by the person. */
export function LiveCheckDialog({ host, title, onClose }: { host: string; title: string; onClose: () => void }) {
  const [check, setCheck] = useState<Api["LiveCheck"]>();
  const task = useTask();
  const [action] = useState(newKey);
  const run = () =>
    task.run(async () =>
      setCheck(await call("POST", `hosts/${host}/live-check`, undefined, { patience: 300_000, action })),
    );
  return (
    <Dialog title={`Try ${title}`} onClose={onClose}>
      <div class="stack">
        {check ? (
          <ul class="list">
            {check.findings.map(({ step, outcome, text }) => (
              <li key={step} class="entry">
                {MARKS[outcome]}
                <div class="grow">
                  <HubText text={text} />
                </div>
              </li>
            ))}
          </ul>
        ) : (
          <p>
            This runs one short turn on your own login, with the default model and a made-up project. Your instruction
            files go along as in any turn, and it counts against your plan or is billed to your key.
          </p>
        )}
        <Problem text={task.problem} />
        <div class="row end">
          <button onClick={onClose}>{check ? "Done" : "Cancel"}</button>
          {!check && (
            <button class="primary" aria-busy={task.busy} onClick={run}>
              {task.busy ? "Running…" : "Run the turn"}
            </button>
          )}
        </div>
      </div>
    </Dialog>
  );
}
