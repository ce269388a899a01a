import { CircleAlert, CircleCheck, CircleDashed } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Api } from "../api/types";
import { openDialog } from "../shell/dialogs";
import { about } from "../state/hub";
import { isRemote, machine } from "../state/machine";
import { HubText, Problem } from "../ui/basics";
import { useLoaded } from "../ui/hooks";
import { Sentences } from "../ui/Sentences";
import { LiveCheckDialog } from "./LiveCheck";

export function HostList() {
  const { data, problem, loading, reload } = useLoaded<Api["HostList"]>("hosts");
  const sandbox = about.value?.sandbox;
  return (
    <section class="stack tight">
      <div class="row">
        <h2 class="grow">{isRemote ? `On ${machine}` : "This machine"}</h2>
        <button class="quiet" aria-busy={loading} onClick={reload}>
          {loading ? "Checking…" : "Check again"}
        </button>
      </div>
      <Problem text={problem} />
      <ul class="list">
        {about.value?.hosts.map(({ name, title }) => {
          const status = data?.hosts.find((host) => host.name === name);
          const state = status ? `${status.ready ? "Ready" : "Not ready"} ${status.version ?? ""}` : "Checking…";
          return (
            <Readiness key={name} name={title} ready={status?.ready} state={state} remedy={status?.remedy}>
              {status?.ready && !about.value?.demo && (
                <button
                  class="quiet"
                  aria-label={`Try a turn on ${title}`}
                  onClick={() => openDialog((props) => <LiveCheckDialog host={name} title={title} {...props} />)}
                >
                  Try a turn…
                </button>
              )}
            </Readiness>
          );
        })}
        {sandbox && (
          <Readiness
            name="Sandbox"
            ready={sandbox.available}
            state={sandbox.summary}
            remedy={sandbox.remedy}
            gaps={sandbox.gaps}
          />
        )}
      </ul>
    </section>
  );
}

function Readiness(props: {
  name: string;
  ready?: boolean;
  state: string;
  remedy?: string | null;
  gaps?: string[];
  children?: ComponentChildren;
}) {
  const Mark = props.ready === undefined ? CircleDashed : props.ready ? CircleCheck : CircleAlert;
  return (
    <li class="entry">
      <Mark class={props.ready === undefined ? "muted" : props.ready ? "good" : "caution"} />
      <div class="grow">
        <strong>{props.name}</strong> <span class="muted">{props.state}</span>
        <Sentences class="small muted gaps" texts={props.gaps ?? []} />
        {props.remedy && (
          <p class="small remedy">
            <HubText text={props.remedy} />
          </p>
        )}
      </div>
      {props.children}
    </li>
  );
}
