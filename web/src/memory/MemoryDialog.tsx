import { call } from "../api/client";
import type { Api } from "../api/types";
import type { DialogProps } from "../shell/dialogs";
import { clearDrafts, useDraft } from "../state/drafts";
import { noteUse, recentFolders } from "../state/hub";
import { FormDialog } from "../ui/Dialog";
import { Field, Select } from "../ui/fields";
import { nameFirst } from "../ui/format";
import { typing } from "../ui/hooks";

const MAX_CHARACTERS = 1000;

/** Stands in a project's place. No folder's path is like it. */
export const FOR_ALL = "all";

export const projectOptions = (known: string[]): [string, string][] => [
  [FOR_ALL, "For all projects"],
  ...[...new Set([...known, ...recentFolders.value])].sort().map((each): [string, string] => [each, nameFirst(each)]),
];

interface Props extends DialogProps {
  memory?: Api["Memory"];
  project: string;
  projects: string[];
  onDone: (memory: Api["Memory"]) => void;
}

/** Adds a memory, or changes the one that is given. */
export function MemoryDialog({ memory: old, projects, onDone, onClose, ...props }: Props) {
  const name = `memory.${old?.id ?? "new"}`;
  const [text, setText] = useDraft(`${name}.text`, old?.text ?? "");
  const [chosen, setChosen] = useDraft(`${name}.project`, props.project);
  const project = chosen === FOR_ALL ? null : chosen;
  const save = async () => {
    const change = { ...(text !== old?.text && { text }), ...(project !== old?.project && { project }) };
    const [method, path] = old ? ["PATCH", `memories/${old.id}`] : ["POST", "memories"];
    const saved = old && !Object.keys(change).length ? old : await call<Api["Memory"]>(method, path, change);
    clearDrafts(name);
    noteUse("memory");
    onDone(saved);
  };
  // `maxLength` would cut a pasted text without a word.
  const over = [...text].length - MAX_CHARACTERS;
  return (
    <FormDialog
      title={old ? "Edit the memory" : "Add a memory"}
      action="Save"
      blocked={over > 0 || !text.trim()}
      subject={text + chosen}
      onClose={onClose}
      onSubmit={save}
    >
      <Field label="Memory">
        <textarea rows={5} value={text} onInput={typing(setText)} />
      </Field>
      <p class={over > 0 ? "bad small" : "muted small"} role="status">
        {over > 0
          ? `A memory holds ${MAX_CHARACTERS} characters, and this has ${over} more.`
          : "One fact or decision, in words that make sense on their own."}
      </p>
      <Field label="Project">
        <Select
          label="Project"
          value={chosen}
          onChange={setChosen}
          options={projectOptions([...projects, props.project, chosen].filter((each) => each !== FOR_ALL))}
        />
      </Field>
    </FormDialog>
  );
}
