import { ArrowLeft, RefreshCw } from "lucide-preact";
import { useState } from "preact/hooks";
import { call, PATIENTLY } from "../api/client";
import type { Api, Session } from "../api/types";
import { HandConflict } from "../changes/HandConflict";
import { openDialog } from "../shell/dialogs";
import { clearDrafts, useDraft } from "../state/drafts";
import { hasEnded, titleOf } from "../state/hub";
import { go, sessionPath } from "../state/router";
import { Empty, HubText, IconButton, Problem } from "../ui/basics";
import { Field } from "../ui/fields";
import { Fold } from "../ui/Fold";
import { submitting, typing, usePageTitle, usePolled, useTask } from "../ui/hooks";
import { Markdown } from "../ui/Markdown";
import { ClearUpDialog } from "./ClearUpDialog";
import { CHECK_TONES, CheckRow, CommentRow, Outside, type Picking } from "./feedback";
import { openNewPull, openPush } from "./open";

/** Each look takes several of the requests that GitHub allows the person in an hour. */
const WHILE_CHECKING_MS = 30_000;
const WHILE_OPEN_MS = 120_000;
const STATE_TONES = { open: "good", merged: "mode-plan", closed: "bad" };

const waitAfter = ({ pull, outcome }: Api["PullStatus"]) =>
  pull?.state === "open" && (outcome === "pending" || pull.conflicts === null ? WHILE_CHECKING_MS : WHILE_OPEN_MS);

export function PullPage({ session }: { session: Session }) {
  const { id, published, worktree } = session;
  const { data, problem, loading, reload } = usePolled(
    `sessions/${id}/pull`,
    waitAfter,
    `${published?.commit} ${published?.pull}`,
  );
  const pull = data?.pull;
  const active = !hasEnded(session) && !published?.merged && (worktree?.state ?? "open") === "open";
  const heading = pull ? `#${pull.number} ${pull.title}` : `Pull request: ${titleOf(session)}`;
  usePageTitle(heading);
  return (
    <section class="pane">
      <header class="pane-header wrapping">
        <a class="icon-button" href={sessionPath(id)} aria-label="Back to the session" title="Back to the session">
          <ArrowLeft />
        </a>
        <div class="grow">
          <h1>{heading}</h1>
          {pull && (
            <div class="facts">
              <span class={`tag ${STATE_TONES[pull.state]}`}>
                {pull.draft && pull.state === "open" ? "draft" : pull.state}
              </span>
              <span>
                {pull.head} → {pull.base}
              </span>
              <Outside url={pull.url}>On GitHub</Outside>
            </div>
          )}
        </div>
        <IconButton icon={RefreshCw} label="Look again" onClick={reload} />
        {active && pull?.state === "open" && <button onClick={() => openPush(session, reload)}>Push…</button>}
        {active && pull?.state === "merged" && (
          <button class="primary" onClick={() => openDialog((props) => <ClearUpDialog session={session} {...props} />)}>
            Clear up…
          </button>
        )}
      </header>
      <div class="scroller" tabIndex={0}>
        <div class="page" aria-busy={loading}>
          <Problem text={problem} />
          {!data && loading && <Empty>Asking GitHub…</Empty>}
          {data && !pull && (
            <Empty>
              Its branch has no pull request.{" "}
              {active && (
                <button class="inline" onClick={() => openNewPull(session)}>
                  Open one…
                </button>
              )}
            </Empty>
          )}
          {worktree?.outcome && (
            <p class="outcome">
              <HubText text={worktree.outcome} />
            </p>
          )}
          {data?.notes.map((note) => (
            <div key={note} class="notice warning">
              <p>
                <HubText text={note} />
              </p>
            </div>
          ))}
          {active && data?.unpushed && (
            <p class="notice warning">The session has commits that the pull request lacks.</p>
          )}
          {active && pull?.state === "open" && pull.conflicts && (
            <div class="stack tight">
              <p class="notice warning">It conflicts with {pull.base}.</p>
              {worktree && <HandConflict session={session} base={data?.base_branch ?? undefined} />}
            </div>
          )}
          {pull?.body.trim() && (
            <Fold summary="Description">
              <Markdown text={pull.body} />
            </Fold>
          )}
          {data && pull && <Feedback session={id} status={data} canSend={active} />}
        </div>
      </div>
    </section>
  );
}

function Feedback({ session, status, canSend }: { session: string; status: Api["PullStatus"]; canSend: boolean }) {
  const { checks, comments, outcome, sent, unsent } = status;
  const [picked, setPicked] = useState<Record<string, boolean>>({});
  // What arrives while the page is open has not been read, so it is not ticked.
  const [offered] = useState(unsent);
  const [text, setText] = useDraft(`feedback.${session}`, "");
  const task = useTask();
  const ids = [...checks.filter(({ state }) => state === "failed"), ...comments].map(({ id }) => id);
  const chosen = ids.filter((id) => picked[id] ?? (offered.includes(id) && unsent.includes(id)));
  const picking: Picking = {
    sent,
    chosen,
    onPick: canSend ? (id, on) => setPicked({ ...picked, [id]: on }) : undefined,
  };
  const send = async () => {
    if (!chosen.length) throw new Error("Tick the failures and comments to send.");
    const body: Api["PullFeedback"] = { items: chosen, text: text.trim() || null };
    await call("POST", `sessions/${session}/pull/send`, body, PATIENTLY);
    clearDrafts(`feedback.${session}`);
    go(sessionPath(session));
  };
  const order = ["failed", "pending", "passed", "skipped"];
  return (
    <>
      <section class="stack tight">
        <h2>Checks {outcome && <span class={`tag ${CHECK_TONES[outcome]}`}>{outcome}</span>}</h2>
        {checks.length ? (
          <ul class="list" aria-label="Checks">
            {checks
              .toSorted((a, b) => order.indexOf(a.state) - order.indexOf(b.state))
              .map((check) => (
                <CheckRow key={check.id} session={session} check={check} picking={picking} />
              ))}
          </ul>
        ) : (
          <p class="muted">None yet.</p>
        )}
      </section>
      <section class="stack tight">
        <h2>Comments</h2>
        {comments.length ? (
          <ul class="list" aria-label="Comments">
            {comments.map((comment) => (
              <CommentRow key={comment.id} comment={comment} picking={picking} />
            ))}
          </ul>
        ) : (
          <p class="muted">None yet.</p>
        )}
      </section>
      {canSend && ids.length > 0 && (
        <form class="stack tight" onSubmit={submitting(() => task.run(send))}>
          <Field label="What the agent should do with them (optional)">
            <textarea rows={2} value={text} onInput={typing(setText)} />
          </Field>
          <div class="row">
            <p class="grow roomy-field muted small">The agent gets them as untrusted text.</p>
            <button class="primary" aria-busy={task.busy} aria-disabled={!chosen.length}>
              Send {chosen.length || ""} to the agent
            </button>
          </div>
          <Problem text={task.problem} />
        </form>
      )}
    </>
  );
}
