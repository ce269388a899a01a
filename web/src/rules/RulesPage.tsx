import { Trash2 } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Api } from "../api/types";
import { ProjectHeading } from "../home/SessionList";
import { TryCommand } from "../pages/TryCommand";
import { sessions, successorOf, titleOf } from "../state/hub";
import { Empty, Exact, HubText, IconButton, Page, Problem } from "../ui/basics";
import { nameFirst, withTilde } from "../ui/format";
import { useLoaded, useTask } from "../ui/hooks";
import { changeRules, useRulesVersion } from "./hooks";
import { KINDS, NewRule } from "./NewRule";
import { Trust } from "./Trust";
import "./rules.css";

type Rule = Api["ListedRule"];

const TONES = { deny: "bad", ask: "caution", allow: "good" };

export function RulesPage() {
  const { data, problem } = useLoaded<Api["RuleList"]>("rules", useRulesVersion());
  // A rule that is removed keeps its place until the page is left, so that no other slides under the pointer.
  const seen = useRef(new Map<string, Rule>()).current;
  const [removed, setRemoved] = useState<readonly string[]>([]);
  const present = new Set(data?.rules.map((rule) => rule.id));
  for (const rule of data?.rules ?? []) seen.set(rule.id, rule);
  const order = Object.keys(TONES);
  const shown = [...seen.values()]
    .filter((rule) => data && (present.has(rule.id) || removed.includes(rule.id)))
    .toSorted((a, b) => order.indexOf(a.decision) - order.indexOf(b.decision));
  return (
    <Page
      title="Rules"
      lead="What agents may always do, must ask for, or may never do, on every host. Deny beats ask, ask beats allow, and no rule lifts a mode's refusal."
    >
      <NewRule />
      <section class="stack tight">
        <h2>Your rules</h2>
        <Problem text={problem ?? data?.problem} />
        {shown.length > 0 && (
          <ul class="list" onClickCapture={firstClickOnly}>
            {shown.map((rule) => (
              <OwnRule
                key={rule.id}
                rule={rule}
                gone={!present.has(rule.id)}
                onRemove={() => setRemoved((ids) => [...ids, rule.id])}
              />
            ))}
          </ul>
        )}
        {data?.rules.length === 0 && <Empty>None yet. Add one above, or choose Always allow on a card.</Empty>}
        {data && (
          <p class="muted small">
            They are kept in <code>{withTilde(data.file)}</code>. <code>bridge rules import</code> brings in those of
            your hosts.
          </p>
        )}
      </section>
      {data?.projects.map((project) => (
        <FromProject key={project.project} project={project} />
      ))}
      <Trust />
      <TryCommand />
    </Page>
  );
}

function whereOf({ project, session }: Rule): string {
  if (session) return `Session: ${titleOf(sessions.value.get(successorOf(session) ?? session))}`;
  return project ? nameFirst(project) : "All projects";
}

function OwnRule({ rule, gone, onRemove }: { rule: Rule; gone: boolean; onRemove: () => void }) {
  const task = useTask();
  const remove = () => {
    onRemove();
    task.run(() => changeRules("DELETE", `rules/${rule.id}`));
  };
  const restore = () => task.run(() => changeRules("POST", `rules/${rule.id}/restore`));
  const name = `${rule.decision} ${rule.pattern}`;
  return (
    <RuleRow rule={rule} where={whereOf(rule)} gone={gone} failure={task.problem}>
      {/* Undo lies beside the bin's place, so that the second click of a double-click meets neither. */}
      <button class={gone ? "" : "kept-free"} aria-label={`Undo removing: ${name}`} onClick={restore}>
        Undo
      </button>
      <IconButton class={gone ? "kept-free" : ""} icon={Trash2} label={`Remove: ${name}`} onClick={remove} />
    </RuleRow>
  );
}

interface RowProps {
  rule: Rule;
  where?: string;
  gone?: boolean;
  failure?: string | null;
  children?: ComponentChildren;
}

function RuleRow({ rule, where, gone, failure, children }: RowProps) {
  const isPlain = rule.understood.length === 1 && rule.understood[0] === rule.summary;
  return (
    <li class={gone ? "entry rule gone" : "entry rule"}>
      <span class={`tag ${gone ? "" : TONES[rule.decision]}`}>{rule.decision}</span>
      <div class="grow">
        <p>
          <span class="muted">{KINDS[rule.kind][0]}</span>{" "}
          <code>
            <Exact text={rule.pattern} />
          </code>
          {rule.cwd !== "." && (
            <>
              <span class="muted"> from </span>
              <code>{rule.cwd}/</code>
            </>
          )}
          {gone && <span class="unseen"> (removed)</span>}
        </p>
        {!isPlain && rule.understood.length > 0 && (
          <p class="muted small">
            <HubText text={rule.understood.join("; ")} />
          </p>
        )}
        {rule.note && <p class="small">{rule.note}</p>}
        <p class="muted small where">
          <a class="mono" href={`/audit?rule=${rule.id}`} title="The calls that it decided">
            {rule.id}
          </a>
          {where && ` · ${where}`}
        </p>
        <Problem text={failure ?? rule.problem} />
      </div>
      {children}
    </li>
  );
}

function FromProject({ project }: { project: Api["ProjectRules"] }) {
  const task = useTask();
  const allows = project.rules.some((rule) => rule.decision === "allow");
  const toggle = () => {
    const body = { project: project.project, digest: project.trusted ? null : project.digest };
    task.run(() => changeRules("POST", "rules/trust", body));
  };
  return (
    <section class="stack tight" onClickCapture={firstClickOnly}>
      <ProjectHeading path={project.project} />
      <Problem text={project.problem} />
      <ul class="list">
        {project.rules.map((rule) => (
          <RuleRow key={rule.id} rule={rule}>
            {rule.decision === "allow" && !project.trusted && <span class="tag">not in force</span>}
          </RuleRow>
        ))}
      </ul>
      <div class="row">
        <p class="muted small grow">
          These came with the repository. {allows && "Its allow rules hold only while you trust them as they are."}
        </p>
        {allows && (project.trusted || !project.problem) && (
          <button onClick={toggle}>{project.trusted ? "Stop trusting" : "Trust these rules"}</button>
        )}
      </div>
      {task.problem && (
        <div ref={inView}>
          <Problem text={task.problem} />
        </div>
      )}
    </section>
  );
}

const firstClickOnly = (event: MouseEvent) => event.detail > 1 && event.stopPropagation();
const inView = (element: HTMLElement | null) => element?.scrollIntoView({ block: "nearest" });
