import { Check, Minus } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { call } from "../api/client";
import type { Api } from "../api/types";
import { hostTitle } from "../state/hub";
import { say } from "../state/toasts";
import { Exact, HubText, Problem } from "../ui/basics";
import { Fold } from "../ui/Fold";
import { withTilde } from "../ui/format";
import { useTask } from "../ui/hooks";

type Listed = Api["LibraryItem" | "ServerListing"];

const SCOPES: Record<Listed["scope"], string> = {
  user: "yours",
  local: "yours, for this project",
  project: "the project's",
  plugin: "a plugin's",
  system: "the system's",
};

export function ItemRow({ item }: { item: Api["LibraryItem"] }) {
  const name = item.kind === "command" || item.kind === "skill" ? `/${item.name}` : item.name;
  return <Row of={item} name={`${name} ${item.argument_hint}`.trim()} description={item.description} />;
}

export function ServerRow(props: { server: Api["ServerListing"]; project: string; onChanged: () => void }) {
  const { server, project, onChanged } = props;
  const { name, source, scope, shared, obstacle } = server;
  const task = useTask();
  const toggle = async () => {
    const body: Api["ShareServer"] = { name, source, scope, project: project || null, shared: !shared };
    await call("POST", "mcp-servers/share", body, { repeatable: true }).finally(onChanged);
    say(`${name} is ${shared ? "no longer shared" : "shared"}, from each session's next turn.`);
  };
  const action = shared ? "Stop sharing" : "Share";
  return (
    <Row of={server} name={name} description={server.runs}>
      {obstacle && (
        <p class="muted small">
          <HubText text={`It cannot be shared. ${obstacle}`} />
        </p>
      )}
      {(shared || !obstacle) && (
        <button
          aria-label={`${action} ${name} of ${hostTitle(source)}`}
          aria-busy={task.busy}
          onClick={(event) => event.detail > 1 || task.run(toggle)}
        >
          {action}
        </button>
      )}
      <Problem text={task.problem} />
    </Row>
  );
}

function Row(props: { of: Listed; name: string; description: string; children?: ComponentChildren }) {
  const { source, scope, file, hosts } = props.of;
  const summary = (
    <>
      <span class="grow cut">
        <strong class="mono">
          <Exact text={props.name} />
        </strong>{" "}
        <span class="muted">
          {[hostTitle(source), SCOPES[scope]].filter(Boolean).join(", ")}
          {props.description && ` · ${props.description}`}
        </span>
      </span>
      <span class="reaches">
        {hosts.map(({ host, gets }) => (
          <span key={host} class={gets ? "tag good" : "tag"}>
            {gets ? <Check /> : <Minus />} {hostTitle(host)}
            <span class="unseen">{gets ? " gets it." : " does not get it."}</span>
          </span>
        ))}
      </span>
    </>
  );
  return (
    <li>
      <Fold summary={summary}>
        {props.description && <p>{props.description}</p>}
        <dl>
          {hosts.map(({ host, why }) => (
            <div key={host}>
              <dt class="muted">{hostTitle(host)}</dt>
              <dd>
                <HubText text={why} />
              </dd>
            </div>
          ))}
          <div>
            <dt class="muted">File</dt>
            <dd class="mono">
              <Exact text={withTilde(file)} />
            </dd>
          </div>
        </dl>
      </Fold>
      {props.children && <div class="row sharing">{props.children}</div>}
    </li>
  );
}
