import { useState } from "preact/hooks";
import { call, newKey } from "../api/client";
import type { Api, Mode, Session } from "../api/types";
import type { DialogProps } from "../shell/dialogs";
import { keep, newestFirst, sessions, titleOf } from "../state/hub";
import { stored } from "../state/stored";
import { say } from "../state/toasts";
import { Problem } from "../ui/basics";
import { FormDialog } from "../ui/Dialog";
import { Check, Field, hostOptions, ModelInput, modeOptions, Select } from "../ui/fields";
import { MODE_LABELS } from "../ui/format";
import { typing, useLoaded } from "../ui/hooks";

const task = stored("draft.dispatch", "");

export function useClasses() {
  const { data, problem } = useLoaded<Api["ClassList"]>("classes");
  const options = Object.keys(data?.classes ?? {}).map((name): [string, string] => [name, name]);
  return { classes: data?.classes, options, problem };
}

/** With `about`, the new worker starts from that one's files. */
export function DispatchDialog(props: DialogProps & { parent?: string; about?: string }) {
  const tops = newestFirst.value.filter((session) => !session.parent && !session.archived && !session.moved_to);
  const { classes, options, problem } = useClasses();
  const [parent, setParent] = useState(props.parent ?? tops[0]?.id ?? "");
  const [kind, setKind] = useState(props.about ? "review" : "code");
  const [hosts, setHosts] = useState<string[]>([]);
  const [model, setModel] = useState("");
  const [mode, setMode] = useState<Mode | "">("");
  const [scope, setScope] = useState("");
  const [shared, setShared] = useState(false);
  const [group] = useState(newKey);
  const [sent, setSent] = useState<string[]>([]);
  const only = hosts.length === 1 ? hosts[0] : undefined;

  const dispatch = async () => {
    const body: Api["NewWorker"] = {
      task: task.value,
      class: kind,
      model: (only && model) || null,
      mode: mode || null,
      scope: scope.trim()
        ? scope
            .split(",")
            .map((glob) => glob.trim())
            .filter(Boolean)
        : null,
      worktree: shared ? false : null,
      about: props.about,
      group: hosts.length > 1 ? group : null,
    };
    // After a failure on one host, a second try leaves out those that took the task.
    for (const host of hosts.length ? hosts.filter((each) => !sent.includes(each)) : [null]) {
      const worker = keep(await call<Session>("POST", `sessions/${parent}/workers`, { ...body, host }));
      setSent((before) => [...before, worker.host]);
      say(`Dispatched in ${MODE_LABELS[worker.mode]} mode. ${worker.capped ?? ""}`);
    }
    task.value = "";
  };
  return (
    <FormDialog title="Dispatch a worker" action="Dispatch" onClose={props.onClose} onSubmit={dispatch}>
      <Field label="Task">
        <textarea required rows={4} value={task.value} onInput={typing((text) => (task.value = text))} />
      </Field>
      {props.about && <p class="muted">It sees the files of “{titleOf(sessions.value.get(props.about))}”.</p>}
      {!props.parent && (
        <Field label="Reports to">
          <Select
            label="Reports to"
            value={parent}
            onChange={setParent}
            options={tops.map((each) => [each.id, titleOf(each)])}
          />
        </Field>
      )}
      <div class="row">
        <Field label="Class">
          <Select label="Class" value={kind} onChange={setKind} options={options} />
        </Field>
        <Field label="Mode">
          <Select label="Mode" value={mode} onChange={setMode} options={[["", "Class default"], ...modeOptions]} />
        </Field>
        {only && (
          <Field label="Model">
            <ModelInput host={only} value={model} onChange={setModel} />
          </Field>
        )}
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
      <Field label="Files that it may write (optional)">
        <input class="mono" placeholder="src/cart/**, tests/**" value={scope} onInput={typing(setScope)} />
      </Field>
      <Check value={shared} onChange={setShared}>
        Work in the session's own folder, with no worktree
      </Check>
      <Problem text={problem} />
    </FormDialog>
  );
}
