import { useState } from "preact/hooks";
import { call } from "../api/client";
import type { Api } from "../api/types";
import { openPreview } from "../preview/open";
import { reportFailure } from "../state/toasts";
import { Ago, Exact, Problem } from "../ui/basics";
import { excerpt } from "../ui/format";
import { usePolled } from "../ui/hooks";
import { Log } from "../ui/Log";

const POLL_MS = 1000;

interface Props {
  session: string;
  onChange: () => void;
}

export function ProcessList({ all, ...rest }: Props & { all: Api["BackgroundProcess"][] }) {
  return (
    <ul class="stack tight" aria-label="Background processes">
      {all.map((process) => (
        <ProcessRow key={process.id} process={process} {...rest} />
      ))}
    </ul>
  );
}

function ProcessRow({ session, process, onChange }: Props & { process: Api["BackgroundProcess"] }) {
  const [shown, setShown] = useState(false);
  const path = `sessions/${session}/processes/${encodeURIComponent(process.id)}`;
  const name = excerpt(process.command);
  // On a double-click, the next row's button may have taken this one's place.
  const stop = (event: MouseEvent) =>
    event.detail > 1 || reportFailure(call("POST", `${path}/stop`, {}, { repeatable: true }).finally(onChange));
  return (
    <li class="stack tight">
      <div class="row">
        <span class="mono cut grow roomy-field" title={process.command}>
          <Exact text={process.command} />
        </span>
        <span class="facts">
          <Ago time={process.since} />
          {!process.confined && <span class="tag caution">not sandboxed</span>}
        </span>
        {process.ports.map(({ port }) => (
          <button key={port} onClick={() => openPreview(session, port)}>
            Preview :{port}
          </button>
        ))}
        <button aria-expanded={shown} aria-label={`Output of ${name}`} onClick={() => setShown(!shown)}>
          Output
        </button>
        <button aria-label={`Stop ${name}`} onClick={stop}>
          Stop
        </button>
      </div>
      {shown && <ProcessOutput path={path} />}
    </li>
  );
}

function ProcessOutput({ path }: { path: string }) {
  const { data, problem } = usePolled<Api["ProcessOutput"]>(`${path}/output`, ({ running }) => running && POLL_MS);
  if (!data) return <Problem text={problem} />;
  if (!data.text.trim()) return <p class="muted">It has written nothing.</p>;
  return <Log label="Its output" text={(data.offset ? "…\n" : "") + data.text} />;
}
