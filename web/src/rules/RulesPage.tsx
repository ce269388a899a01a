import { Trash2 } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { call } from "../api/client";
import type { Api } from "../api/types";
import { ProjectHeading } from "../home/SessionList";
import { TryCommand } from "../pages/TryCommand";
import { sessions, titleOf } from "../state/hub";
import { say } from "../state/toasts";
import { Empty, Exact, IconButton, Page, Problem } from "../ui/basics";
import { lastName, withTilde } from "../ui/format";
import { useLoaded, useTask } from "../ui/hooks";
import { KINDS, NewRule } from "./NewRule";

const TONES = { deny: "bad", ask: "caution", allow: "good" };

export function RulesPage() {
  const { data, problem, reload } = useLoaded<Api["RuleList"]>("rules");
  const task = useTask();
  const change = (method: string, path: string, body?: object, done?: string) =>
    task.run(async () => {
      await call(method, path, body).finally(reload);
      if (done) say(done);
    });
  const order = Object.keys(TONES);
  const own = data?.rules.toSorted((a, b) => order.indexOf(a.decision) - order.indexOf(b.decision));
  return (
    <Page
      title="Rules"
      lead="They hold on every host. Deny beats ask, ask beats allow, and no rule lifts a mode's refusal."
    >
      <NewRule onAdded={reload} />
      <section class="stack tight">
        <h2>Your rules</h2>
        <Problem text={problem ?? data?.problem ?? task.problem} />
        {own?.length === 0 && <Empty>None yet. Add one above, or choose Always allow on a card.</Empty>}
        {!!own?.length && (
          <ul class="list">
            {own.map((rule) => (
              <Rule key={rule.id} rule={rule}>
                <span class="muted small cut">{whereOf(rule)}</span>
                <IconButton
                  icon={Trash2}
                  label={`Remove: ${rule.decision} ${rule.pattern}`}
                  onClick={() => change("DELETE", `rules/${rule.id}`, undefined, `Removed: ${rule.summary}`)}
                />
              </Rule>
            ))}
          </ul>
        )}
        {data && (
          <p class="muted small">
            They are kept in <code>{withTilde(data.file)}</code>. <code>bridge rules import</code> brings in those of
            your hosts.
          </p>
        )}
      </section>
      {data?.projects.map((project) => (
        <FromProject
          key={project.project}
          project={project}
          onTrust={(digest) => change("POST", "rules/trust", { project: project.project, digest })}
        />
      ))}
      <TryCommand />
    </Page>
  );
}

function whereOf({ project, session }: Api["ListedRule"]): string {
  if (session) return `Session: ${titleOf(sessions.value.get(session))}`;
  return project ? lastName(project) : "All projects";
}

function Rule({ rule, children }: { rule: Api["ListedRule"]; children?: ComponentChildren }) {
  return (
    <li class="entry">
      <span class={`tag ${TONES[rule.decision]}`}>{rule.decision}</span>
      <p class="grow" title={rule.summary}>
        <span class="muted">{KINDS[rule.kind][0]}</span>{" "}
        <code>
          <Exact text={rule.pattern} />
        </code>
      </p>
      {children}
    </li>
  );
}

function FromProject({ project, onTrust }: { project: Api["ProjectRules"]; onTrust: (digest: string | null) => void }) {
  const allows = project.rules.some((rule) => rule.decision === "allow");
  return (
    <section class="stack tight">
      <ProjectHeading path={project.project} />
      <Problem text={project.problem} />
      <ul class="list">
        {project.rules.map((rule) => (
          <Rule key={rule.id} rule={rule}>
            {rule.decision === "allow" && !project.trusted && <span class="tag">not in force</span>}
          </Rule>
        ))}
      </ul>
      <div class="row">
        <p class="muted small grow">
          These came with the repository. {allows && "Its allow rules hold only while you trust them as they are."}
        </p>
        {allows && !project.problem && (
          <button onClick={() => onTrust(project.trusted ? null : project.digest)}>
            {project.trusted ? "Stop trusting" : "Trust these rules"}
          </button>
        )}
      </div>
    </section>
  );
}
