/** A pull request's checks and comments. All of their text is other people's. */

import type { ComponentChildren } from "preact";
import type { Api } from "../api/types";
import { Ago, Exact, Problem } from "../ui/basics";
import { Fold } from "../ui/Fold";
import { useLoaded } from "../ui/hooks";
import { Log } from "../ui/Log";

export interface Picking {
  sent: string[];
  chosen: string[];
  /** Absent where there is no agent to send to. */
  onPick?: (id: string, chosen: boolean) => void;
}

export const CHECK_TONES = { passed: "good", failed: "bad", pending: "", skipped: "" };
const VERDICTS = { approved: ["approved", "good"], changes_requested: ["asks for changes", "caution"] };
const INSIDERS = ["OWNER", "MEMBER", "COLLABORATOR"];

/** Whoever made a check chose its address, so only one of the web becomes a link. */
export const Outside = ({ url, children }: { url: string | null; children: ComponentChildren }) =>
  url && /^https?:\/\//i.test(url) ? (
    <a href={url} title={url} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  ) : null;

function Pick({ id, label, picking: { chosen, onPick } }: { id: string; label: string; picking: Picking }) {
  if (!onPick) return null;
  return (
    <label class="check">
      <input
        type="checkbox"
        aria-label={`Send ${label}`}
        checked={chosen.includes(id)}
        onChange={(event) => onPick(id, event.currentTarget.checked)}
      />
    </label>
  );
}

export function CheckRow({ session, check, picking }: { session: string; check: Api["PullCheck"]; picking: Picking }) {
  const { id, name, state, summary, url } = check;
  return (
    <li class="padded stack tight">
      <div class="row">
        {state === "failed" && <Pick id={id} label={name} picking={picking} />}
        <strong>{name}</strong>
        <span class={`tag ${CHECK_TONES[state]}`}>{state}</span>
        {picking.sent.includes(id) && <span class="tag">sent</span>}
        <span class="grow cut muted small">{summary}</span>
        <span class="small">
          <Outside url={url}>Details</Outside>
        </span>
      </div>
      {state === "failed" && (
        <Fold summary="Log">
          <FailedLog path={`sessions/${session}/pull/checks/${encodeURIComponent(id)}`} />
        </Fold>
      )}
    </li>
  );
}

function FailedLog({ path }: { path: string }) {
  const { data, problem } = useLoaded<Api["CheckLog"]>(path);
  if (problem) return <Problem text={problem} />;
  return data ? (
    <Log label="The check's log" text={data.text || "It has no log."} />
  ) : (
    <p role="status">Fetching it…</p>
  );
}

export function CommentRow({ comment, picking }: { comment: Api["PullComment"]; picking: Picking }) {
  const { id, author, association, body, verdict, path, line, hunk, reply_to, resolved, outdated } = comment;
  const [said, tone] = verdict ? VERDICTS[verdict] : [];
  return (
    <li class="padded stack tight">
      <div class="row small">
        {body.trim() && <Pick id={id} label={`the comment of ${author}`} picking={picking} />}
        <strong>{author}</strong>
        {!INSIDERS.includes(association) && <span class="tag caution">outside the project</span>}
        {said && <span class={`tag ${tone}`}>{said}</span>}
        {reply_to && <span class="muted">replies</span>}
        {path && (
          <code>
            <Exact text={line ? `${path}:${line}` : path} />
          </code>
        )}
        {resolved && <span class="tag">resolved</span>}
        {outdated && <span class="tag">outdated</span>}
        {picking.sent.includes(id) && <span class="tag">sent</span>}
        <span class="grow" />
        <Outside url={comment.url}>
          {Date.parse(comment.time) ? <Ago time={Date.parse(comment.time) / 1000} /> : "On GitHub"}
        </Outside>
      </div>
      {hunk && !reply_to && (
        <Fold summary="The lines that it is about">
          <Log label="The lines that it is about" text={hunk} />
        </Fold>
      )}
      {/* As it was typed, since formatting could hide words from the person that the agent would get. */}
      {body.trim() && (
        <p class="typed">
          <Exact text={body.replaceAll("\r\n", "\n").trim()} />
        </p>
      )}
    </li>
  );
}
