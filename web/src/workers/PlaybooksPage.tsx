import { useEffect, useState } from "preact/hooks";
import { call } from "../api/client";
import type { Api } from "../api/types";
import { openDialog, type DialogProps } from "../shell/dialogs";
import { useDraft } from "../state/drafts";
import { address, go } from "../state/router";
import { stored } from "../state/stored";
import { say } from "../state/toasts";
import { Empty, Page, Problem } from "../ui/basics";
import { FormDialog } from "../ui/Dialog";
import { Diff } from "../ui/Diff";
import { Field } from "../ui/fields";
import { Fold } from "../ui/Fold";
import { withTilde } from "../ui/format";
import { typing, useLoaded, useSettled, useTask } from "../ui/hooks";
import { Markdown } from "../ui/Markdown";

const VIEWS = ["Edit", "Preview", "Diff"];
const MAX_KIB = 24;

export function PlaybooksPage() {
  const { data, problem, reload } = useLoaded<Api["PlaybookList"]>("playbooks");
  const name = address.value.searchParams.get("name") ?? data?.playbooks[0]?.name;
  return (
    <Page
      wide
      title="Playbooks"
      lead="How each class of worker goes about its task. An edit holds from the next dispatch."
    >
      <nav class="row" aria-label="Playbooks">
        {data?.playbooks.map((each) => (
          <a key={each.name} class="button" href={`/playbooks?name=${each.name}`} aria-current={each.name === name}>
            {each.name} {each.source === "override" && <span class="tag">yours</span>}
          </a>
        ))}
        <button class="quiet" onClick={() => openDialog((props) => <NewPlaybook onDone={reload} {...props} />)}>
          New…
        </button>
      </nav>
      <Problem text={problem ?? data?.notes.join("\n")} />
      {name && <Editor key={name} name={name} onChanged={reload} />}
    </Page>
  );
}

function Editor({ name, onChanged }: { name: string; onChanged: () => void }) {
  const path = `playbooks/${encodeURIComponent(name)}`;
  const { data, problem, reload } = useLoaded<Api["PlaybookDetail"]>(path);
  const [view, setView] = useState("Edit");
  const task = useTask();
  const draft = stored<string | null>(`playbook.${name}`, null);
  /** The text that the draft began from. */
  const base = stored<string | null>(`playbook.${name}.base`, null);
  if (!data) return <Problem text={problem} />;
  const text = draft.value ?? data.text;
  const outdated = text !== data.text && base.value !== null && base.value !== data.text;
  const edit = (now: string | null) => {
    if (now === null || text === data.text) base.value = now === null ? null : data.text;
    draft.value = now;
  };
  const change = (method: string, body?: Api["PlaybookEdit"]) =>
    task.run(async () => {
      const saved = await call<Api["ChangedPlaybook"]>(method, path, body).finally(reload);
      const { backup } = saved;
      say(`${body ? "Saved" : "Done"}.${backup ? ` The earlier file is kept as \`${withTilde(backup)}\`.` : ""}`);
      if (!body || draft.value === text) edit(null);
      else base.value = saved.text; // more was typed meanwhile
      onChanged();
    });
  const size = new Blob([text]).size / 1024;
  return (
    <>
      <Problem text={data.note} />
      <div class="row">
        <div class="segments good" role="group" aria-label="View">
          {VIEWS.filter((each) => each !== "Diff" || data.shipped !== null).map((each) => (
            <button key={each} aria-pressed={each === view} onClick={() => setView(each)}>
              {each}
            </button>
          ))}
        </div>
        <span class={size > MAX_KIB ? "small grow roomy-field bad" : "small grow roomy-field muted"}>
          {size.toFixed(1)} of {MAX_KIB} KiB{text !== data.text && " · not saved"}
        </span>
        {text !== data.text && <button onClick={() => edit(null)}>Undo edits</button>}
        {text === data.text && (data.source === "override" || data.note) && (
          <button onClick={() => change("DELETE")}>{data.shipped === null ? "Remove" : "Reset to shipped"}</button>
        )}
        <button
          class="primary"
          aria-disabled={text === data.text}
          onClick={() => text === data.text || change("PUT", { text, base: outdated ? null : base.value })}
        >
          {outdated ? "Save anyway" : "Save"}
        </button>
      </div>
      <Problem text={task.problem} />
      {outdated && (
        <Fold class="notice warning newer" summary="The file has changed since you began. Saving keeps it as a backup.">
          <Markdown text={data.text} />
        </Fold>
      )}
      {view === "Edit" && (
        <textarea class="mono tall" aria-label={`The ${name} playbook`} value={text} onInput={typing(edit)} />
      )}
      {view === "Preview" && (
        <div class="box">
          <Markdown text={text} />
        </div>
      )}
      {view === "Diff" && <AgainstShipped path={path} text={text} />}
      <p class="muted small">
        Yours is kept in <code>{withTilde(data.file)}</code>.
      </p>
    </>
  );
}

function AgainstShipped({ path, text }: { path: string; text: string }) {
  const [found, setFound] = useState<{ diff?: string; problem?: string }>({});
  const settled = useSettled(text);
  useEffect(() => {
    call<Api["PlaybookDiff"]>("POST", `${path}/diff`, { text: settled }, { repeatable: true }).then(
      setFound,
      (error: Error) => setFound({ problem: error.message }),
    );
  }, [path, settled]);
  if (found.diff === "") return <Empty>It is the same as the shipped copy.</Empty>;
  if (!found.diff) return <Problem text={found.problem} />;
  return (
    <div class="file">
      <Diff diff={found.diff} />
    </div>
  );
}

function NewPlaybook({ onClose, onDone }: DialogProps & { onDone: () => void }) {
  const { data } = useLoaded<Api["PlaybookList"]>("playbooks");
  const [name, setName] = useDraft("new-playbook", "");
  const create = async () => {
    if (!data || data.playbooks.some((each) => each.name === name))
      throw new Error(`There is a playbook ${name} already.`);
    await call("PUT", `playbooks/${name}`, { text: `# ${name}\n`, base: "" }, { repeatable: false });
    setName("");
    onDone();
    go(`/playbooks?name=${name}`);
  };
  return (
    <FormDialog title="New playbook" action="Create" onClose={onClose} onSubmit={create}>
      <Field label="Name, in lower-case letters, digits and dashes">
        <input required pattern="[a-z][a-z0-9\-]{0,40}" value={name} onInput={typing(setName)} />
      </Field>
      <p class="muted small">A task class uses it once you name it in classes.toml.</p>
    </FormDialog>
  );
}
