import type { Api } from "../api/types";
import { clearDrafts, useDraft } from "../state/drafts";
import { hostTitle, sessions, titleOf } from "../state/hub";
import { sessionPath } from "../state/router";
import { say } from "../state/toasts";
import { Ago, Exact, Problem } from "../ui/basics";
import { typing, useTask } from "../ui/hooks";
import { ChangeView } from "./ChangeView";
import { send } from "./saving";

export function Proposal({ proposal, reload }: { proposal: Api["ProposalDetail"]; reload: () => void }) {
  const { id, session, digest, conflicts, problem } = proposal;
  const [message, setMessage] = useDraft(`style.answer.${id}`, "");
  const task = useTask();
  // After a first click, the next proposal's button may lie under the pointer.
  const answering = (answer: "allow" | "deny") => (event: MouseEvent) =>
    event.detail > 1 ||
    task.run(async () => {
      await send("POST", `/proposals/${id}`, { answer, digest, message: message.trim() || null }, reload);
      clearDrafts(`style.answer.${id}`);
      say(answer === "allow" ? "Accepted, and written to `.bridge/style`." : "Rejected.");
    });
  return (
    <article class="box stack style-proposal" aria-label={`Proposal ${id}`}>
      <p class="muted small">
        {hostTitle(proposal.host)}, in <a href={sessionPath(session)}>{titleOf(sessions.value.get(session))}</a>,{" "}
        <Ago time={proposal.created_at} />
      </p>
      <p>
        <Exact text={proposal.reason} />
      </p>
      {proposal.untrusted && <p class="notice warning">That session's work stems from somebody else's text.</p>}
      {conflicts.length > 0 && (
        <p class="notice warning">Changed since this was proposed: {conflicts.join(", ")}. Accepting replaces that.</p>
      )}
      {!problem && <ChangeView change={proposal.change} />}
      <Problem text={task.problem ?? problem} />
      <div class="row end">
        <input
          class="grow roomy-field"
          aria-label="A note for the agent"
          placeholder="A note for the agent (optional)"
          maxLength={2000}
          value={message}
          onInput={typing(setMessage)}
        />
        <button onClick={answering("deny")}>Reject</button>
        {!problem && (
          <button class="primary" aria-busy={task.busy} onClick={answering("allow")}>
            {conflicts.length ? "Accept anyway" : "Accept"}
          </button>
        )}
      </div>
    </article>
  );
}
