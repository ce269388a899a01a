import { ArrowLeft, RefreshCw } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { withQuery } from "../api/client";
import type { Api, Session } from "../api/types";
import { LatestCheck } from "../checks/CheckView";
import { openFiles } from "../files/open";
import { openNewPull, openPush, pullOf } from "../pulls/open";
import { openDialog } from "../shell/dialogs";
import { send } from "../state/actions";
import { titleOf } from "../state/hub";
import { address, changesPath, go, pullPath, sessionPath } from "../state/router";
import { Empty, HubText, IconButton, Problem } from "../ui/basics";
import { Counts } from "../ui/Diff";
import { counted } from "../ui/format";
import { useLoaded, usePageTitle, useTask, type Loaded } from "../ui/hooks";
import { asMessage, commentsOf } from "./comments";
import { CommitDialog } from "./CommitDialog";
import { FileIndex, scrollToFile } from "./FileIndex";
import { CommentBox, FileView, strayComments } from "./FileView";
import { Commits, HookOutput, Paths } from "./parts";
import { useReverts } from "./reverts";
import { useSplit, ViewBar, type View } from "./ViewBar";
import { DiscardDialog, MergeDialog } from "./WorktreeDialogs";

const MAX_UNFOLDED = 20;
const MIN_INDEXED = 4;

export const totalsOf = (files: Api["FileDiff"][]) => ({
  added: files.reduce((sum, file) => sum + file.added, 0),
  removed: files.reduce((sum, file) => sum + file.removed, 0),
});

export const useChanges = ({ id, status, worktree, rewound }: Session, view: View = {}) =>
  useLoaded<Api["Changes"]>(
    withQuery(`sessions/${id}/changes`, { ...view }),
    `${status} ${worktree?.state} ${rewound}`,
  );

export function ChangesPage({ session }: { session: Session }) {
  const query = address.value.searchParams;
  const [turn, whole] = [query.get("turn"), query.get("scope") === "folder"];
  const view: View = turn ? { turn } : whole ? { scope: "folder" } : {};
  return <Review key={session.id} session={session} view={view} chosen={query.get("file")} />;
}

function Review({ session, view, chosen }: { session: Session; view: View; chosen: string | null }) {
  const { id, worktree } = session;
  const loaded = useChanges(session, view);
  const { data, problem, reload } = loaded;
  const split = useSplit();
  const reverts = useReverts(id, loaded);
  const hasData = Boolean(data);
  useEffect(() => {
    if (chosen) scrollToFile(chosen);
  }, [chosen, hasData]);
  // One turn is not what a commit or a merge would take.
  const isWhole = !view.turn && data?.scope !== "turn";
  const canRevert = !session.moved_to && (!worktree || worktree.state === "open");
  const [made, setMade] = useState<Api["Committed"]>();
  const comments = commentsOf(id);
  const sending = useTask();
  usePageTitle(`Changes · ${titleOf(session)}`);
  const files = data?.files ?? [];
  const written = comments.value.filter((comment) => comment.text.trim());
  const sendComments = async () => {
    await send(id, { text: asMessage(written) }, { action: `comments.${id}` });
    // One that was typed while these were on their way stays.
    comments.value = comments.value.filter((comment) => comment.text.trim() && !written.includes(comment));
    go(sessionPath(id));
  };
  const committed = (commit: Api["Committed"]) => {
    setMade(commit);
    reload();
  };
  const commit = (changes: Api["Changes"]) =>
    openDialog((props) => <CommitDialog session={session} changes={changes} onDone={committed} {...props} />);
  return (
    <section class="pane">
      <header class="pane-header wrapping">
        <a class="icon-button" href={sessionPath(id)} aria-label="Back to the session" title="Back to the session">
          <ArrowLeft />
        </a>
        <div class="grow">
          <h1>Changes: {titleOf(session)}</h1>
          <div class="facts">
            {data?.turn && <span>Turn {data.turn}</span>}
            {data?.branch && (
              <span class="branch" title={data.branch}>
                <span class="cut">{data.branch}</span>
              </span>
            )}
            {data && <span>{counted(files.length + data.more_files, "file")}</span>}
            {data && <Counts {...totalsOf(files)} />}
            {!data && !problem && <span role="status">Reading the changes…</span>}
          </div>
        </div>
        <IconButton icon={RefreshCw} label="Look again" onClick={reload} />
        <div class="row">
          {written.length > 0 && (
            <button class="primary" onClick={() => sending.run(sendComments)}>
              Send {counted(written.length, "comment")}
            </button>
          )}
          {isWhole && data?.repository && files.some((file) => file.uncommitted) && (
            <button onClick={() => commit(data)}>Commit…</button>
          )}
          {isWhole && canRevert && data?.repository && <Publishing session={session} onPushed={reload} />}
          {isWhole && worktree?.state === "open" && <WorktreeButtons session={session} changes={loaded} />}
        </div>
      </header>
      <div class="scroller">
        <div class="page wide changes">
          <ViewBar session={session} view={view} changes={data} split={split} />
          {reverts.banner}
          {isWhole && data && (
            <LatestCheck session={session} version={data.token ?? files.map((file) => file.version).join()} />
          )}
          <Problem text={problem ?? sending.problem} />
          {made && worktree?.state !== "merged" && <Committed commit={made} />}
          {data && !files.length && <Empty>{whyEmpty(session, data)}</Empty>}
          {worktree?.outcome && (
            <p class="outcome">
              <HubText text={worktree.outcome} />
            </p>
          )}
          {files.length >= MIN_INDEXED && <FileIndex files={files} />}
          {files.length > 0 && <p class="muted small">Choose a line's number to comment on it.</p>}
          {data?.files.map((file, index) => (
            <FileView
              key={file.path}
              file={file}
              open={index < MAX_UNFOLDED || file.path === chosen}
              comments={comments}
              split={split.shown}
              onOpen={canRevert && file.status !== "deleted" ? () => openFiles(id, { path: file.path }) : undefined}
              onRevert={canRevert ? (hunk) => reverts.revert(data, file, hunk) : undefined}
            />
          ))}
          {!!data?.more_files && <Empty>{counted(data.more_files, "more file")} not listed.</Empty>}
          {data?.unsaved.map((what) => (
            <p key={what} class="muted small">
              Not listed, since no checkpoint holds it: {what}
            </p>
          ))}
          {!!data?.others && (
            <p class="muted small">
              Not listed: {counted(data.others, "uncommitted file")} that the session did not change.{" "}
              <a href={`${changesPath(id)}?scope=folder`}>Show the whole folder</a>
            </p>
          )}
          {(data ? strayComments(files, written) : []).map((comment) => (
            <div key={`${comment.path}:${comment.line}:${comment.code}`} class="file padded">
              <p class="muted small">
                {comment.path}:{comment.line} {isWhole ? "has changed since" : "is not in this diff"}. It was{" "}
                <code>{comment.code}</code>
              </p>
              <CommentBox comment={comment} comments={comments} />
            </div>
          ))}
          {data && <BesideTheFiles changes={data} />}
        </div>
      </div>
    </section>
  );
}

export const BesideTheFiles = ({ changes: { ignored, commits } }: { changes: Api["Changes"] }) => (
  <>
    {ignored.length > 0 && (
      <section>
        <h2>Output that git ignores</h2>
        <Paths paths={ignored} />
      </section>
    )}
    {commits.length > 0 && (
      <section>
        <h2>The session's commits</h2>
        <Commits commits={commits} />
      </section>
    )}
  </>
);

const Publishing = ({ session, onPushed }: { session: Session; onPushed: () => void }) => (
  <>
    <button onClick={() => openPush(session, onPushed)}>Push…</button>
    {pullOf(session) ? (
      <a class="button" href={pullPath(session.id)}>
        Pull request #{pullOf(session)}
      </a>
    ) : (
      <button onClick={() => openNewPull(session)}>Pull request…</button>
    )}
  </>
);

export function WorktreeButtons({ session, changes }: { session: Session; changes: Loaded<Api["Changes"]> }) {
  const { data, reload } = changes;
  const merge = (shown: Api["Changes"]) =>
    openDialog((props) => <MergeDialog session={session} changes={shown} onStale={reload} {...props} />);
  return (
    <>
      <button disabled={!data} onClick={() => data && merge(data)}>
        Merge…
      </button>
      <button onClick={() => openDialog((props) => <DiscardDialog session={session} {...props} />)}>Discard…</button>
    </>
  );
}

export function whyEmpty({ worker, worktree }: Session, changes: Api["Changes"]): string {
  if (changes.scope === "turn") return "This turn changed no files.";
  // A worker's worktree can also have been removed for holding nothing, which is no discard of the person's.
  if ((worker || worktree?.pruned) && worktree?.state === "discarded" && worktree.outcome) return worktree.outcome;
  if (worktree && worktree.state !== "open") return `The worktree was ${worktree.state}.`;
  if (changes.ignored.length) return "Nothing that git tracks has changed.";
  if (changes.scope === "session") return "The session has changed nothing.";
  return changes.repository ? "Nothing has changed yet." : "No changes are recorded, and this folder is not in git.";
}

const Committed = ({ commit }: { commit: Api["Committed"] }) => (
  <section class="stack tight" role="status">
    <p>
      Committed <code>{commit.id.slice(0, 8)}</code>.
      {commit.left_out.length > 0 && ` Left out, since they may hold keys: ${commit.left_out.join(", ")}.`}
    </p>
    {commit.hooks.map(({ name, ok, output }, index) => (
      <div key={index}>
        <p class="muted small">
          The {name} hook {ok ? "passed" : "failed"}.
        </p>
        {output && <HookOutput text={output} />}
      </div>
    ))}
  </section>
);
