import type { Api, Session } from "../api/types";
import { CheckView, LatestCheck } from "../checks/parts";
import { claimsWork } from "../checks/Verdict";
import { FileLinks } from "../files/FileLinks";
import { previewingLinks } from "../preview/open";
import { MadeImage } from "../session/MadeImage";
import { hostTitle, sessions, titleOf } from "../state/hub";
import { changesPath, sessionPath } from "../state/router";
import { StatusLabel } from "../ui/basics";
import { Fold } from "../ui/Fold";
import { counted } from "../ui/format";
import { useLoaded } from "../ui/hooks";
import { Markdown } from "../ui/Markdown";
import { Sentences } from "../ui/Sentences";
import { StoredImage } from "../ui/StoredImage";

/** The result of each of a worker's runs. */
export function useResults(session: Session | undefined): Api["RunResult"][] {
  const version = [session?.worker?.runs, session?.worker?.result?.files_changed, session?.worktree?.state].join();
  return useLoaded<Api["ResultList"]>(session ? `sessions/${session.id}/results` : null, version).data?.results ?? [];
}

/** In the parent's transcript. */
export function ArrivedResult({ message }: { message: Api["Message"] }) {
  const session = sessions.value.get(message.from_worker ?? "");
  const run = useResults(session).find((each) => message.id.endsWith(`-${each.run}`));
  return (
    <div class="settled padded stack tight">
      <div class="facts">
        {session && <a href={sessionPath(session.id)}>{titleOf(session)}</a>}
        <span>{session ? `worker on ${hostTitle(session.host)}` : "A worker that has been deleted"}</span>
        {run && <StatusLabel status={run.result.status} />}
      </div>
      {session && run && <ResultView session={session} result={run.result} />}
      {session && run && <RunCheck session={session} run={run} />}
      {session && run && <ChangedFiles session={session} run={run} />}
      <Fold summary="What the agent is told">
        <pre class="output" tabIndex={0}>
          {message.text}
        </pre>
      </Fold>
    </div>
  );
}

export function ResultView({ session, result }: { session: Session; result: Api["Result"] }) {
  const { outside_scope: outside, follow_ups: next, images = [], left_out: leftOut = [] } = result;
  const screenshots = result.media.filter(({ id }) => !images.some((image) => image.id === id));
  // The server is the worker's, so the pane of its parent must not take the click too.
  const toPreview = (event: MouseEvent) => {
    previewingLinks(session.id)(event);
    if (event.defaultPrevented) event.stopPropagation();
  };
  return (
    <>
      {result.cause && <p class="notice warning">{result.cause}</p>}
      <div onClick={toPreview} onAuxClick={toPreview}>
        <FileLinks session={session.id}>
          <Markdown text={[result.summary, ...next.map((each) => `- Next: ${each}`)].join("\n\n")} />
        </FileLinks>
      </div>
      {outside.length > 0 && <p class="notice warning">Changed outside its scope: {outside.join(", ")}</p>}
      {images.length > 0 && (
        <div class="gallery">
          {images.map((image) => (
            <MadeImage
              key={image.id}
              session={session.id}
              image={image}
              caption={image.prompt ?? ""}
              file={image.file}
            />
          ))}
        </div>
      )}
      <Sentences class="notice warning" heading="Left out" texts={leftOut} />
      {screenshots.length > 0 && (
        <div class="row">
          {screenshots.map((image, index) => (
            <StoredImage
              key={image.id}
              path={`sessions/${session.id}/images/${image.id}`}
              alt={`Screenshot ${index + 1}`}
            />
          ))}
        </div>
      )}
    </>
  );
}

/** Only the last run's files are still there to be checked again. */
export function RunCheck({ session, run: { run, result } }: { session: Session; run: Api["RunResult"] }) {
  const claims = claimsWork(session, result);
  if (run === session.worker?.runs && session.worker.state === "finished" && (session.check || claims))
    return <LatestCheck session={session} />;
  return result.check || claims ? <CheckView session={session} check={result.check} claims={claims} /> : null;
}

/** A nested worker's work goes into its lead's worktree, so it is not in the project yet. */
export function mergedLabel({ parent, worktree, published }: Session): string {
  if (published?.merged) return "merged on GitHub";
  const lead = sessions.value.get(parent ?? "")?.worktree;
  return lead && lead.path === worktree?.origin && lead.state !== "merged" ? "merged into its parent" : "merged";
}

function ChangedFiles({ session, run: { result, work } }: { session: Session; run: Api["RunResult"] }) {
  if (!result.files_changed.length) return null;
  const labels = { open: "not merged yet", merged: mergedLabel(session), discarded: "discarded" };
  return (
    <p class="small">
      <a href={changesPath(session.id)}>{counted(result.files_changed.length, "file")} changed</a>{" "}
      {work && <span class="tag">{labels[work]}</span>}
    </p>
  );
}
