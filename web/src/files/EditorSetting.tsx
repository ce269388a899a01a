import { useState } from "preact/hooks";
import { Problem } from "../ui/basics";
import { Check, Field, Select } from "../ui/fields";
import { typing } from "../ui/hooks";
import { editor, EDITORS, isEditorAddress, linksOpenEditor } from "./editor";

const OTHER = "other";
const EXAMPLE = "vscode://vscode-remote/ssh-remote+HOST{path}:{line}";

export function EditorSetting() {
  const address = editor.value;
  const [own, setOwn] = useState(address !== "" && !EDITORS.some(([each]) => each === address));
  const choose = (chosen: string) => {
    setOwn(chosen === OTHER);
    if (chosen !== OTHER) editor.value = chosen;
  };
  const unfit = own && address !== "" && !isEditorAddress(address);
  return (
    <>
      <Field label="Editor">
        <Select
          label="Editor"
          value={own ? OTHER : address}
          onChange={choose}
          options={[["", "None"], ...EDITORS, [OTHER, "Another, or over SSH"]]}
        />
      </Field>
      {own && (
        <Field label="Editor's address">
          <input value={address} placeholder={EXAMPLE} onInput={typing((typed) => (editor.value = typed.trim()))} />
        </Field>
      )}
      <Problem text={unfit ? `Start with the editor's own scheme, and include \`{path}\`: \`${EXAMPLE}\`` : null} />
      {address && (
        <Check value={linksOpenEditor.value} onChange={(chosen) => (linksOpenEditor.value = chosen)}>
          Paths in answers open the editor
        </Check>
      )}
    </>
  );
}
