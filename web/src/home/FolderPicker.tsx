import { CornerLeftUp, Folder, History } from "lucide-preact";
import { useRef } from "preact/hooks";
import { get, withQuery } from "../api/client";
import type { Api } from "../api/types";
import type { DialogProps } from "../shell/dialogs";
import { clearDrafts, useDraft } from "../state/drafts";
import { recentFolders } from "../state/hub";
import { FormDialog } from "../ui/Dialog";
import { Field } from "../ui/fields";
import { lastName, withTilde } from "../ui/format";
import { typing, useLoaded, useSettled } from "../ui/hooks";

const MAX_RECENT = 5;

export function FolderPicker(props: DialogProps & { start: string; onChoose: (folder: string) => void }) {
  const [path, setPath] = useDraft("folder", withTilde(props.start));
  const field = useRef<HTMLInputElement>(null);
  const { data } = useLoaded<Api["Folders"]>(withQuery("folders", { path: useSettled(path, 80) }));
  const enter = (folder: string) => {
    setPath(withTilde(folder));
    field.current?.focus();
  };
  const choose = async () => {
    const found = await get<Api["Folders"]>(withQuery("folders", { path: path.trim() }));
    if (!found.exists) throw new Error(`There is no folder ${found.path}.`);
    clearDrafts("folder");
    props.onChoose(found.path);
  };
  const chooseRecent = (folder: string) => {
    clearDrafts("folder");
    props.onClose();
    props.onChoose(folder);
  };
  return (
    <FormDialog title="Choose a folder" action="Use this folder" onClose={props.onClose} onSubmit={choose}>
      <Field label="Path">
        <input ref={field} required class="mono" spellcheck={false} value={path} onInput={typing(setPath)} />
      </Field>
      {recentFolders.value.length > 0 && (
        <div class="options" role="group" aria-label="Recent folders">
          {recentFolders.value.slice(0, MAX_RECENT).map((folder) => (
            <button key={folder} type="button" onClick={() => chooseRecent(folder)}>
              <History /> {lastName(folder)} <span class="cut muted">{withTilde(folder)}</span>
            </button>
          ))}
        </div>
      )}
      <div class="options framed folders" role="group" aria-label="Folders">
        {data?.parent && (
          <button type="button" onClick={() => enter(data.parent ?? "/")}>
            <CornerLeftUp /> Up
          </button>
        )}
        {data?.folders.map((folder) => (
          <button key={folder} type="button" onClick={() => enter(folder)}>
            <Folder /> <span class="cut">{lastName(folder)}</span>
          </button>
        ))}
      </div>
    </FormDialog>
  );
}
