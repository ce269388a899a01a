import { call } from "../api/client";
import type { Api, Session } from "../api/types";
import { hasEnded, isBusy } from "../state/hub";
import { HubText, Problem } from "../ui/basics";
import { toolName } from "../ui/format";
import { useTask } from "../ui/hooks";

type Cut = Api["WorkCut"];

const CALL_STATES: Record<Cut["calls"][number]["state"], string> = {
  unknown: "outcome unknown",
  waiting: "not run",
  finished: "finished",
};

/** Above the prompt box, once a restart or the host's death has cut a turn that does not go on by itself. */
export function Continue({ session }: { session: Session }) {
  const task = useTask();
  const { id, cut } = session;
  if (!cut || isBusy(session) || hasEnded(session)) return null;
  const unknown = cut.calls.filter((each) => each.state === "unknown").length;
  return (
    <div class="notice warning held" role="status">
      <p class="grow roomy-field">
        <strong>Its work was cut off.</strong>{" "}
        {unknown > 0
          ? "The agent will be told that it must check what its last calls did."
          : "It can go on from there."}
      </p>
      <button
        class="primary"
        aria-busy={task.busy}
        onClick={() => task.run(() => call("POST", `sessions/${id}/continue`, {}))}
      >
        Continue
      </button>
      <Problem text={task.problem} />
    </div>
  );
}

/** In the transcript. */
export const CutRemark = ({ cut: { text, calls } }: { cut: Cut }) => (
  <div class="notice warning">
    <div class="grow">
      <p>
        <HubText text={text} />
      </p>
      <ul class="small">
        {calls.map(({ tool, title, state }, index) => (
          <li key={index}>
            <code>{title || toolName(tool)}</code> <span class="tag">{CALL_STATES[state]}</span>
          </li>
        ))}
      </ul>
    </div>
  </div>
);
