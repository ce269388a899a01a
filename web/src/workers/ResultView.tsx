import type { Api, Session } from "../api/types";
import { changesPath } from "../session/commands";
import { hostTitle, sessions, titleOf } from "../state/hub";
import { sessionPath } from "../state/router";
import { StatusLabel } from "../ui/basics";
import { Fold } from "../ui/Fold";
import { counted } from "../ui/format";
import { Markdown } from "../ui/Markdown";
import { StoredImage } from "../ui/StoredImage";
import { awaitsReview } from "./WorkerTree";

/** In the parent's transcript. A session keeps only its last result, so an earlier one is shown as it was delivered. */
export function ArrivedResult({ message }: { message: Api["Message"] }) {
  const session = sessions.value.get(message.from_worker ?? "");
  const latest = message.id.endsWith(`-${session?.worker?.runs}`) ? session?.worker?.result : null;
  return (
    <div class="settled padded stack tight">
      <div class="facts">
        <a href={sessionPath(message.from_worker ?? "")}>{titleOf(session)}</a>
        <span>worker on {hostTitle(session?.host ?? "")}</span>
        {latest && <StatusLabel status={latest.status} />}
      </div>
      {session && latest && <ResultView session={session} result={latest} />}
      <Fold summary="What the agent is told">
        <pre class="output" tabIndex={0}>
          {message.text}
        </pre>
      </Fold>
    </div>
  );
}

export function ResultView({ session, result }: { session: Session; result: Api["Result"] }) {
  const { files_changed: files, outside_scope: outside, follow_ups: next } = result;
  return (
    <>
      {result.cause && <p class="notice warning">{result.cause}</p>}
      <Markdown text={[result.summary, ...next.map((each) => `- Next: ${each}`)].join("\n\n")} />
      {outside.length > 0 && <p class="notice warning">Changed outside its scope: {outside.join(", ")}</p>}
      {result.media.length > 0 && (
        <div class="row">
          {result.media.map((image, index) => (
            <StoredImage
              key={image.id}
              path={`sessions/${session.id}/images/${image.id}`}
              alt={`Screenshot ${index + 1}`}
            />
          ))}
        </div>
      )}
      {files.length > 0 && (
        <p class="small">
          <a href={changesPath(session.id)}>{counted(files.length, "file")} changed</a>{" "}
          {session.worktree && (
            <span class="tag">{awaitsReview(session) ? "not merged yet" : session.worktree.state}</span>
          )}
        </p>
      )}
    </>
  );
}
