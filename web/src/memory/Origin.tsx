import type { Api } from "../api/types";
import { hostTitle, sessions, titleOf } from "../state/hub";
import { sessionPath } from "../state/router";
import { Ago } from "../ui/basics";
import { excerpt, lastName, withTilde } from "../ui/format";

export function Author({ author: { by, session, host, title } }: { author: Api["MemoryAuthor"] }) {
  if (by === "person") return <>you</>;
  const live = sessions.value.get(session ?? "");
  return (
    <>
      {by === "worker" ? "a finished worker" : "an agent"}
      {host && ` on ${hostTitle(host)}`}, in{" "}
      {live ? (
        <a href={sessionPath(live.id)}>{excerpt(titleOf(live), 40)}</a>
      ) : (
        `${title ? `“${excerpt(title, 40)}”, ` : ""}a deleted session`
      )}
    </>
  );
}

/** Whom a memory is for, and where it came from. */
export function Origin({ memory }: { memory: Api["Memory"] }) {
  const { project, origin, created_at, edited, deleted_at, deleted_by } = memory;
  return (
    <p class="muted small">
      <span class={project ? "tag" : "tag caution"} title={project ? withTilde(project) : undefined}>
        {project ? excerpt(lastName(project), 30) : "all projects"}
      </span>{" "}
      From <Author author={origin} /> · <Ago time={created_at} />
      {origin.after_outside_text && " · written after reading from the web or a peer"}
      {edited && " · edited by you"}
      {deleted_at && deleted_by && (
        <span class="block">
          Deleted by <Author author={deleted_by} /> · <Ago time={deleted_at} />
        </span>
      )}
    </p>
  );
}
