import { useState } from "preact/hooks";
import { call, newKey } from "../api/client";
import type { Api, Mode, Session } from "../api/types";
import type { DialogProps } from "../shell/dialogs";
import { clearDrafts, draft, useDraft } from "../state/drafts";
import { keep, newestFirst, sessions, successorOf, titleOf } from "../state/hub";
import { say } from "../state/toasts";
import { Problem } from "../ui/basics";
import { FormDialog } from "../ui/Dialog";
import { Check, Field, hostOptions, modeChoices, Select } from "../ui/fields";
import { MODE_LABELS } from "../ui/format";
import { typing } from "../ui/hooks";
import { DEFAULTS, ModelFields, onAnotherHost, orNulls } from "../ui/modelFields";
import { useClasses } from "./classes";

/** The sessions that can still take a worker. */
export const openParents = () =>
  newestFirst.value.filter(
    ({ parent, archived, moved_to, worktree }) =>
      !parent && !archived && !moved_to && (worktree?.state ?? "open") === "open",
  );

/** How far the dispatch of one task has come, so that another try goes on from there. */
interface Progress {
  parent: string;
  task: string;
  group: string;
  sent: string[];
}

/** With `about`, the new worker starts from that one's files. */
export function DispatchDialog(props: DialogProps & { parent?: string; about?: string }) {
  const tops = openParents();
  const { classes, options, problem } = useClasses();
  const name = props.about ? `review.${props.about}` : "dispatch";
  const [task, setTask] = useDraft(name, "");
  const [chosen, setParent] = useDraft(`${name}.parent`, "");
  const [kind, setKind] = useDraft(`${name}.class`, props.about ? "review" : "code");
  const [hosts, setHosts] = useDraft<string[]>(`${name}.hosts`, []);
  const [choice, setChoice] = useDraft(`${name}.choice`, DEFAULTS);
  const [mode, setMode] = useDraft<Mode | "">(`${name}.mode`, "");
  const [scope, setScope] = useDraft(`${name}.scope`, "");
  const [shared, setShared] = useDraft(`${name}.shared`, false);
  const [base, setBase] = useDraft(`${name}.base`, "");
  // The newest session changes while others work, and the choice on show must not change with it.
  const [newest] = useState(tops[0]?.id ?? "");
  const wanted = successorOf(chosen || newest) ?? (chosen || newest);
  const parent = props.parent ?? tops.find((each) => each.id === wanted)?.id ?? "";
  const only = hosts.length === 1 ? hosts[0] : undefined;

  const kept = draft<Progress | null>(`${name}.progress`, null);
  // The same task, typed anew in an emptied box, is a new dispatch and no retry.
  const typeTask = (text: string) => {
    setTask(text);
    if (!text) kept.value = null;
  };

  const dispatch = async () => {
    if (!parent) throw new Error("Choose the session that the worker reports to.");
    if (!props.parent) setParent(parent);
    const resumed = kept.value?.parent === parent && kept.value.task === task ? kept.value : null;
    let progress = (kept.value = resumed ?? { parent, task, group: newKey(), sent: [] });
    const body: Api["NewWorker"] = {
      task,
      class: kind,
      ...orNulls(only ? choice : onAnotherHost(choice)),
      mode: mode || null,
      scope: scope.trim() ? [scope] : null,
      worktree: shared ? false : null,
      base: (!shared && base.trim()) || null,
      about: props.about,
      group: hosts.length > 1 ? progress.group : null,
    };
    for (const host of hosts.length ? hosts.filter((each) => !progress.sent.includes(each)) : [null]) {
      const [known, action] = [sessions.peek(), `${progress.group}.${host}`];
      const worker = keep(await call<Session>("POST", `sessions/${parent}/workers`, { ...body, host }, { action }));
      progress = kept.value = { ...progress, sent: [...progress.sent, worker.host] };
      if (known.has(worker.id)) say("That worker had been dispatched already, so there is no second one.");
      else say(`Dispatched in ${MODE_LABELS[worker.mode]} mode. ${worker.capped ?? ""}`);
    }
    clearDrafts(name);
  };
  const classEffort = classes?.[kind]?.effort;
  const parents = tops.map((each): [string, string] => [each.id, titleOf(each)]);
  return (
    <FormDialog title="Dispatch a worker" action="Dispatch" onClose={props.onClose} onSubmit={dispatch}>
      <Field label="Task">
        <textarea required rows={4} value={task} onInput={typing(typeTask)} />
      </Field>
      {props.about && <p class="muted">It sees the files of “{titleOf(sessions.value.get(props.about))}”.</p>}
      {!props.parent && (
        <Field label="Reports to">
          <Select
            label="Reports to"
            value={parent}
            onChange={setParent}
            options={parent ? parents : [["", "Choose a session"], ...parents]}
          />
        </Field>
      )}
      <div class="row">
        <Field label="Class">
          <Select label="Class" value={kind} onChange={setKind} options={options} />
        </Field>
        <Field label="Mode">
          <Select label="Mode" value={mode} onChange={setMode} options={[["", "Class default"], ...modeChoices()]} />
        </Field>
      </div>
      <p class="muted small">{classes?.[kind]?.description}</p>
      <fieldset class="row">
        <legend class="muted small">Hosts: none for the class's choice, several to compare their attempts</legend>
        {hostOptions().map(([name, title]) => (
          <Check
            key={name}
            value={hosts.includes(name)}
            onChange={(on) => setHosts(on ? [...hosts, name] : hosts.filter((each) => each !== name))}
          >
            {title}
          </Check>
        ))}
      </fieldset>
      <ModelFields
        host={only}
        cwd={sessions.value.get(parent)?.cwd}
        unset={classEffort ? `Class default: ${classEffort}` : "Class default"}
        value={choice}
        onChange={setChoice}
      />
      <Field label="Files that it may write (optional)">
        <input class="mono" placeholder="src/cart/**, tests/**" value={scope} onInput={typing(setScope)} />
      </Field>
      {!shared && !props.about && (
        <Field label="Branch or pull request to start from (optional)">
          <input class="mono" placeholder="origin/main, #12" value={base} onInput={typing(setBase)} />
        </Field>
      )}
      <Check value={shared} onChange={setShared}>
        Work in the session's own folder, with no worktree
      </Check>
      <Problem text={problem} />
    </FormDialog>
  );
}
