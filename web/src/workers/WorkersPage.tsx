import type { Api } from "../api/types";
import { openDialog } from "../shell/dialogs";
import { hostTitle, newestFirst, projectOf, titleOf, workersOf } from "../state/hub";
import { machineViews, others } from "../state/others";
import { sessionPath } from "../state/router";
import { Empty, ModeTag, Page, Problem, Status } from "../ui/basics";
import { lastName, withTilde } from "../ui/format";
import { useLoaded } from "../ui/hooks";
import { DispatchDialog, openParents } from "./DispatchDialog";
import { WorkerTree } from "./WorkerTree";

const agentsOf = (agent: string | Record<string, string>) =>
  typeof agent === "string"
    ? agent
    : Object.entries(agent)
        .map(([host, name]) => `${name} on ${hostTitle(host)}`)
        .join(", ");

export function WorkersPage() {
  const { data, problem } = useLoaded<Api["ClassList"]>("classes");
  const tops = newestFirst.value.filter((session) => !session.parent && !session.archived);
  const parents = tops
    .filter((session) => workersOf(session.id).length)
    .toSorted((a, b) => b.created_at - a.created_at);
  const canDispatch = openParents().length > 0;
  const dispatch = () => openDialog((props) => <DispatchDialog {...props} />);
  const views = others.value.length ? machineViews.value : null;
  return (
    <Page title="Workers" lead="A worker takes one task, on any host, and reports to the session that it belongs to.">
      {(canDispatch || views) && (
        <div class="row">
          {views && <views.MachineButton path="/workers" />}
          {canDispatch && (
            <button class="primary" onClick={dispatch}>
              Dispatch a worker…
            </button>
          )}
        </div>
      )}
      {!parents.length && (
        <Empty>
          No workers yet. Use them to run tasks side by side, or to have one host review another's work.{" "}
          {!canDispatch && <a href="/">Start a session for them to report to.</a>}
        </Empty>
      )}
      {parents.map((parent) => (
        <section key={parent.id} class="box stack tight">
          <div class="row">
            <h2 class="cut">
              <a href={sessionPath(parent.id)}>{titleOf(parent)}</a>
            </h2>
            <span class="facts">
              <span>{lastName(projectOf(parent))}</span> <ModeTag mode={parent.mode} /> <Status session={parent} />
            </span>
          </div>
          <WorkerTree parent={parent.id} />
        </section>
      ))}
      <section class="stack tight">
        <h2>Task classes</h2>
        <Problem text={problem} />
        <ul class="list">
          {Object.entries(data?.classes ?? {}).map(([name, kind]) => (
            <li key={name} class="entry">
              <p class="grow">
                <strong>{name}</strong> <span class="muted">{kind.description}</span>
                {kind.agent && <span class="muted small block">Agent: {agentsOf(kind.agent)}</span>}
              </p>
              {kind.effort && <span class="tag">{kind.effort} effort</span>}
              {kind.playbook && <a href={`/playbooks?name=${kind.playbook}`}>Playbook</a>}
              {kind.mode && <ModeTag mode={kind.mode} />}
            </li>
          ))}
        </ul>
        {data && (
          <p class="muted small">
            Change them, or add your own, in <code>{withTilde(data.file)}</code>.
          </p>
        )}
      </section>
    </Page>
  );
}
