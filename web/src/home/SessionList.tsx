import { useContext, useState } from "preact/hooks";
import { withQuery } from "../api/client";
import type { Api, Session } from "../api/types";
import { hostTitle, newestFirst, projectOf, titleOf } from "../state/hub";
import { linkOn, machine, machineTitle } from "../state/machine";
import { machineViews, others, ShownMachine, useMachine } from "../state/others";
import { sessionPath } from "../state/router";
import { Ago, Empty, ModeTag, Status } from "../ui/basics";
import { Check } from "../ui/fields";
import { groupBy, lastName, spent, useTilde, withTilde } from "../ui/format";
import { typing, useLoaded, useSettled } from "../ui/hooks";
import { MachineTag } from "../ui/MachineTag";

const FIRST_IN_PROJECT = 8;
/** That machine's own Home has the rest. */
const MAX_OF_OTHER = 30;

export const isNamedBy = (session: Session, text: string) =>
  `${titleOf(session)} ${hostTitle(session.host)} ${withTilde(projectOf(session))} ${session.id}`
    .toLowerCase()
    .includes(text.toLowerCase());

export function SessionList() {
  const [typed, setTyped] = useState("");
  const [archived, setArchived] = useState(false);
  const text = useSettled(typed.trim());
  const views = machineViews.value;
  return (
    <section class="stack">
      <div class="row">
        <h1 class="grow">Sessions</h1>
        <Check value={archived} onChange={setArchived}>
          Archived
        </Check>
        <input
          type="search"
          aria-label="Search sessions"
          placeholder="Search"
          maxLength={200}
          value={typed}
          onInput={typing(setTyped)}
        />
      </div>
      {others.value.length > 0 && (
        <h2>
          <MachineTag name={machine} />
        </h2>
      )}
      <Found sessions={newestFirst.value} text={text} archived={archived} />
      {views &&
        others.value.map((other) => (
          <views.OtherSessions key={other.name} other={other} text={text} archived={archived} />
        ))}
    </section>
  );
}

/** Those of one machine's sessions that are asked for, by project. */
export function Found({ sessions, text, archived }: { sessions: Session[]; text: string; archived: boolean }) {
  const other = useContext(ShownMachine);
  const { data } = useLoaded<Api["Matches"]>(text && (other?.up ?? true) ? withQuery("search", { text }) : null);
  const snippets = new Map(data?.matches.map((match) => [match.session, match.snippet]));
  const found = sessions.filter((session) =>
    text ? snippets.has(session.id) || isNamedBy(session, text) : session.archived === archived && !session.parent,
  );
  const shown = other ? found.slice(0, MAX_OF_OTHER) : found;
  const none = text ? "No session has that text." : "No sessions here.";
  if (!shown.length) return others.value.length ? <p class="muted small">{none}</p> : <Empty>{none}</Empty>;
  return (
    <>
      {groupBy(shown, projectOf).map(([project, members]) => (
        <Project key={project} project={project} members={members} snippets={snippets} text={text} />
      ))}
      {other && shown.length < found.length && (
        <a href={linkOn(other.name, "/")}>
          {found.length - shown.length} more on {machineTitle(other.name)}
        </a>
      )}
    </>
  );
}

function Project(props: { project: string; members: Session[]; snippets: Map<string, string>; text: string }) {
  const { project, members, snippets, text } = props;
  const [all, setAll] = useState(false);
  const shown = members.filter(
    (session, index) => all || index < FIRST_IN_PROJECT || session.status !== "idle" || session.cut,
  );
  return (
    <div class="stack tight">
      <ProjectHeading path={project} />
      <ul class="list">
        {shown.map((session) => (
          <li key={session.id}>
            <SessionRow session={session} snippet={snippets.get(session.id)} find={text} />
          </li>
        ))}
      </ul>
      {shown.length < members.length && (
        <button class="more" onClick={() => setAll(true)}>
          Show {members.length - shown.length} more
        </button>
      )}
    </div>
  );
}

export const ProjectHeading = ({ path }: { path: string }) => (
  <h2 class="project cut">
    {lastName(path)} <span class="muted">{useTilde()(path)}</span>
  </h2>
);

export function SessionRow({ session, snippet, find }: { session: Session; snippet?: string; find?: string }) {
  return (
    <a class="session-row" href={linkOn(useMachine(), withQuery(sessionPath(session.id), { find: snippet && find }))}>
      <span class="name">
        <span class="cut">{titleOf(session)}</span>
        {session.worktree?.state === "open" && <span class="tag">worktree</span>}
        {session.archived && <span class="tag">archived</span>}
      </span>
      <Status session={session} />
      <span class="detail">
        <span>{hostTitle(session.host)}</span>
        <span>
          <ModeTag mode={session.mode} />
        </span>
        <span class="figure">{spent(session.usage)}</span>
        <Ago time={session.updated_at} />
      </span>
      {snippet && <span class="snippet">{snippet}</span>}
    </a>
  );
}
