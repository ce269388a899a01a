import type { Session } from "../api/types";
import { BesideTheFiles, totalsOf, useChanges, whyEmpty, WorktreeButtons } from "../changes/ChangesPage";
import { FileView } from "../changes/FileView";
import { PullLink } from "../pulls/open";
import { nextSteps } from "../session/commands";
import { hostTitle, sessions, titleOf } from "../state/hub";
import { address, sessionPath } from "../state/router";
import { Empty, Page, Problem, Status } from "../ui/basics";
import { Counts } from "../ui/Diff";
import { spent } from "../ui/format";
import { Menu } from "../ui/Menu";
import { ResultView, RunCheck, useResults } from "./ResultView";

const MAX_UNFOLDED = 10;

export function ComparePage() {
  const group = address.value.searchParams.get("group");
  const attempts = [...sessions.value.values()].filter((session) => group && session.worker?.group === group);
  return (
    <Page wide title="Compare" lead={attempts[0] && titleOf(attempts[0])}>
      {!attempts.length && <Empty>There are no such workers.</Empty>}
      <div class="compare">
        {attempts.map((session) => (
          <Attempt key={session.id} session={session} />
        ))}
      </div>
    </Page>
  );
}

function Attempt({ session }: { session: Session }) {
  const changes = useChanges(session);
  const { data, problem } = changes;
  const runs = useResults(session);
  return (
    <section class="stack tight" aria-label={hostTitle(session.host)}>
      <div class="row">
        <h2 class="grow">
          <a href={sessionPath(session.id)}>{hostTitle(session.host)}</a>
        </h2>
        {session.worktree?.state === "open" && <WorktreeButtons session={session} changes={changes} />}
        {nextSteps(session).length > 0 && (
          <Menu label={`More for ${hostTitle(session.host)}`} commands={nextSteps(session)} />
        )}
      </div>
      <div class="facts">
        <Status session={session} />
        <span>{spent(session.usage)}</span>
        {data && <Counts {...totalsOf(data.files)} />}
        <PullLink session={session} />
      </div>
      {runs.map((each) => (
        <div key={each.run} class="stack tight">
          {runs.length > 1 && <h3 class="muted small">Run {each.run}</h3>}
          <RunCheck session={session} run={each} />
          <ResultView session={session} result={each.result} />
        </div>
      ))}
      <Problem text={problem} />
      {data && !data.files.length && <Empty>{whyEmpty(session, data)}</Empty>}
      {data?.files.map((file, index) => (
        <FileView key={file.path} file={file} open={index < MAX_UNFOLDED} />
      ))}
      {data && <BesideTheFiles changes={data} />}
    </section>
  );
}
