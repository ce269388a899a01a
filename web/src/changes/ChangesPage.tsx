import { ArrowLeft, RefreshCw } from "lucide-preact";
import type { Api, Session } from "../api/types";
import { openDialog } from "../shell/dialogs";
import { send } from "../state/actions";
import { titleOf } from "../state/hub";
import { go, sessionPath } from "../state/router";
import { Empty, IconButton, Problem } from "../ui/basics";
import { Counts } from "../ui/Diff";
import { counted } from "../ui/format";
import { useLoaded, usePageTitle, useTask } from "../ui/hooks";
import { asMessage, commentsOf } from "./comments";
import { CommitDialog, DiscardDialog, MergeDialog } from "./dialogs";
import { CommentBox, FileView, strayComments } from "./FileView";

const MOST_UNFOLDED = 20;

export const totalsOf = (files: Api["FileDiff"][]) => ({
  added: files.reduce((sum, file) => sum + file.added, 0),
  removed: files.reduce((sum, file) => sum + file.removed, 0),
});

export const useChanges = ({ id, status, worktree }: Session) =>
  useLoaded<Api["Changes"]>(`sessions/${id}/changes`, `${status} ${worktree?.state}`);

export function ChangesPage({ session }: { session: Session }) {
  const { id, worktree } = session;
  const { data, problem, reload } = useChanges(session);
  const comments = commentsOf(id);
  const sending = useTask();
  usePageTitle(`Changes · ${titleOf(session)}`);
  const files = data?.files ?? [];
  const uncommitted = files.filter((file) => file.uncommitted);
  const written = comments.value.filter((comment) => comment.text.trim());
  const sendComments = async () => {
    await send(id, { text: asMessage(written) });
    comments.value = [];
    go(sessionPath(id));
  };
  const commit = () =>
    openDialog((props) => (
      <CommitDialog session={session} files={uncommitted} unlisted={data?.more_files ?? 0} onDone={reload} {...props} />
    ));
  return (
    <section class="pane">
      <header class="pane-header wrapping">
        <a class="icon-button" href={sessionPath(id)} aria-label="Back to the session" title="Back to the session">
          <ArrowLeft />
        </a>
        <div class="grow">
          <h1>Changes: {titleOf(session)}</h1>
          <div class="facts">
            {data?.branch && <span>{data.branch}</span>}
            <span>{counted(files.length + (data?.more_files ?? 0), "file")}</span>
            <Counts {...totalsOf(files)} />
          </div>
        </div>
        <IconButton icon={RefreshCw} label="Look again" onClick={reload} />
        <div class="row">
          {written.length > 0 && (
            <button class="primary" onClick={() => sending.run(sendComments)}>
              Send {counted(written.length, "comment")}
            </button>
          )}
          {uncommitted.length > 0 && <button onClick={commit}>Commit…</button>}
          {worktree?.state === "open" && <WorktreeButtons session={session} />}
        </div>
      </header>
      <div class="scroller">
        <div class="page wide changes">
          <Problem text={problem ?? sending.problem} />
          {data && !files.length && <Empty>{whyEmpty(session, data)}</Empty>}
          {files.length > 0 && <p class="muted small">Choose a line's number to comment on it.</p>}
          {files.map((file, index) => (
            <FileView key={file.path} file={file} open={index < MOST_UNFOLDED} comments={comments} />
          ))}
          {!!data?.more_files && <Empty>{counted(data.more_files, "more file")} not listed.</Empty>}
          {(data ? strayComments(files, written) : []).map((comment) => (
            <div key={`${comment.path}:${comment.line}:${comment.code}`} class="file padded">
              <p class="muted small">
                {comment.path}:{comment.line} has changed since. It was <code>{comment.code}</code>
              </p>
              <CommentBox comment={comment} comments={comments} />
            </div>
          ))}
          {!!data?.commits.length && <Commits commits={data.commits} />}
        </div>
      </div>
    </section>
  );
}

export const WorktreeButtons = ({ session }: { session: Session }) => (
  <>
    <button onClick={() => openDialog((props) => <MergeDialog session={session} {...props} />)}>Merge…</button>
    <button onClick={() => openDialog((props) => <DiscardDialog session={session} {...props} />)}>Discard…</button>
  </>
);

export function whyEmpty({ worktree }: Session, changes: Api["Changes"]): string {
  if (worktree && worktree.state !== "open") return `The worktree was ${worktree.state}.`;
  return changes.repository
    ? "Nothing has changed yet."
    : "This folder is not in git, so there is nothing to compare with.";
}

const Commits = ({ commits }: { commits: Api["Commit"][] }) => (
  <section>
    <h2>Commits since the session began</h2>
    {commits.map((commit) => (
      <p key={commit.id}>
        <code>{commit.id.slice(0, 8)}</code> {commit.subject}
      </p>
    ))}
  </section>
);
