import { ExternalLink } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Api } from "../api/types";
import { connection } from "../state/connection";
import { Empty, Problem } from "../ui/basics";
import { useLoaded, usePreview } from "../ui/hooks";
import "./preview.css";

const POLL_MS = 2000;

interface Wanted {
  port?: number;
  path: string;
}

export function PreviewPane({ session, wanted }: { session: string; wanted: Wanted }) {
  // A choice holds until another click asks for something else, and also while its server restarts.
  const [choice, choose] = useState<{ after: Wanted; port: number }>();
  const chosen = choice?.after === wanted ? choice.port : wanted.port;
  const { data, problem, reload } = useLoaded<Api["PreviewPorts"]>(`sessions/${session}/preview`, wanted);
  const ports = [...(data?.own ?? []), ...(data?.granted ?? [])];
  const first = data?.own[0];
  const isUp = chosen !== undefined && ports.includes(chosen);
  useEffect(() => {
    if (chosen === undefined && first !== undefined) choose({ after: wanted, port: first });
  }, [chosen, first, wanted]);
  useEffect(() => {
    if (isUp) return;
    const timer = setInterval(reload, POLL_MS);
    return () => clearInterval(timer);
  }, [isUp, reload]);
  // Servers end with the hub.
  const isAway = connection.value === "lost";
  useEffect(() => void (isAway && reload()), [isAway, reload]);
  const offered = [...new Set([...ports, ...(chosen === undefined ? [] : [chosen])])];
  const picker = offered.length > 0 && (
    <select
      aria-label="Server"
      value={chosen ?? ""}
      onFocus={reload}
      onChange={(event) => choose({ after: wanted, port: Number(event.currentTarget.value) })}
    >
      {chosen === undefined && <option value="">Choose a port</option>}
      {offered.map((port) => (
        <option key={port} value={port}>
          Port {port}
          {data?.granted.includes(port) ? " (granted)" : ""}
        </option>
      ))}
    </select>
  );
  if (chosen !== undefined) {
    const path = chosen === wanted.port ? wanted.path : "/";
    return (
      <Shown key={`${chosen}${path}`} session={session} port={chosen} path={path} isUp={isUp}>
        {picker}
      </Shown>
    );
  }
  return (
    <div class="preview">
      {picker && <div class="preview-bar">{picker}</div>}
      <Problem text={problem} />
      {data && <Empty>This session runs no server yet. Ask the agent to start one, and it appears here.</Empty>}
    </div>
  );
}

function Shown(props: { session: string; port: number; path: string; isUp: boolean; children: ComponentChildren }) {
  const { session, port, path, isUp } = props;
  // A hub that has restarted knows the preview only once it is opened again.
  const version = [isUp, connection.value === "lost"];
  const { current, problem } = usePreview<Api["OpenedPreview"]>(`sessions/${session}/preview`, { port, path }, version);
  const [url, setUrl] = useState<string>();
  useEffect(() => void (current && setUrl(current.url)), [current]);
  return (
    <div class="preview">
      <div class="preview-bar">
        {props.children}
        {url && (
          <a href={url} target="_blank" rel="noreferrer">
            Open in a tab <ExternalLink />
          </a>
        )}
      </div>
      {url ? <iframe key={url} title={`Preview of port ${port}`} src={url} /> : <Problem text={problem} />}
    </div>
  );
}
