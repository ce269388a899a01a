import { useState } from "preact/hooks";
import { withQuery } from "../api/client";
import type { Api } from "../api/types";
import type { DialogProps } from "../shell/dialogs";
import { clearDrafts, draft, useDraft } from "../state/drafts";
import { Problem } from "../ui/basics";
import { FormDialog } from "../ui/Dialog";
import { Field } from "../ui/fields";
import { typing, useLoaded, usePreview, useSettled, useTask } from "../ui/hooks";
import { ChangeView } from "./ChangeView";
import type { Token } from "./Sample";
import { patchAt, seen, send, textOf, typedValue, type GuideProps } from "./saving";

type Props = GuideProps & DialogProps;

export function TokenDialog({ guide, reload, onClose, token }: Props & { token?: Token }) {
  const form = `style.token.${guide.project}.${token?.variable ?? "new"}`;
  const first = token ? textOf(guide, token) : "";
  const [name, setName] = useDraft(`${form}.name`, token?.name ?? "");
  const [value, setValue] = useDraft(`${form}.value`, first);
  const [use, setUse] = useDraft(`${form}.use`, token?.description ?? "");
  const removal = useTask();
  // It touches one token, so it needs no digest: what else has changed meanwhile stays.
  const put = async (node: object | null) => {
    await send("PATCH", "", { project: guide.project, changes: patchAt(name.trim(), node) }, reload);
    clearDrafts(form);
  };
  const save = async () => {
    if (!token && guide.tokens.some((each) => `${each.name}.`.startsWith(`${name.trim()}.`)))
      throw new Error(`The guide has \`${name}\` already.`);
    await put({ $value: typedValue(value), $description: use.trim() || null });
  };
  return (
    <FormDialog title={token?.name ?? "New token"} action="Save" onClose={onClose} onSubmit={save}>
      {!token && (
        <Field label="Name, with dots between groups">
          <input required placeholder="color.accent" value={name} onInput={typing(setName)} />
        </Field>
      )}
      <Field label="Value: a CSS colour, a length, fonts, or an alias such as {color.accent}">
        <input required class="mono" value={value} onInput={typing(setValue)} />
      </Field>
      <Field label="What it is for">
        <input maxLength={1000} value={use} onInput={typing(setUse)} />
      </Field>
      {token && (
        <div class="row">
          <button type="button" onClick={() => removal.run(() => put(null).then(onClose))}>
            Remove token
          </button>
        </div>
      )}
      <Problem text={removal.problem} />
    </FormDialog>
  );
}

/** A draft of a whole, which saving would put over all that has changed since it was begun. */
function useWholeDraft(form: string, saved: string) {
  const [text, setText] = useDraft(`${form}.text`, saved);
  const base = draft<string | null>(`${form}.base`, null);
  const edit = (now: string) => {
    if (text === saved) base.value = saved;
    setText(now);
  };
  const outdated = text !== saved && base.value !== saved;
  const warning = outdated && (
    <p class="notice warning">
      The guide has changed since you began this edit.{" "}
      <button type="button" class="inline" onClick={() => clearDrafts(form)}>
        Start afresh
      </button>
    </p>
  );
  return { text, edit, warning };
}

export function PrinciplesDialog({ guide, reload, onClose }: Props) {
  const form = `style.principles.${guide.project}`;
  const { text, edit, warning } = useWholeDraft(form, guide.principles.join("\n"));
  const save = async () => {
    await send("PATCH", "", { ...seen(guide), changes: { principles: text.split("\n").filter(Boolean) } }, reload);
    clearDrafts(form);
  };
  return (
    <FormDialog title="Principles" action="Save" onClose={onClose} onSubmit={save}>
      {warning}
      <Field label="One on each line">
        <textarea rows={8} value={text} onInput={typing(edit)} />
      </Field>
    </FormDialog>
  );
}

function Preview({ project, text }: { project: string; text: string }) {
  const { problem, last } = usePreview<Api["StyleChange"]>("style-guide/preview", { project, guide: typedValue(text) });
  return problem ? <Problem text={problem} /> : last && <ChangeView change={last} />;
}

function syntaxErrorIn(text: string): string | null {
  try {
    JSON.parse(text);
    return null;
  } catch (error) {
    return `That is not JSON: ${(error as Error).message}`;
  }
}

export function JsonDialog({ guide, reload, onClose }: Props) {
  const form = `style.json.${guide.project}`;
  const [saved] = useState(JSON.stringify(guide.guide ?? { principles: [] }, null, 2));
  const { text, edit, warning } = useWholeDraft(form, saved);
  const settled = useSettled(text, 400);
  const broken = syntaxErrorIn(settled);
  const save = async () => {
    await send("PUT", "", { ...seen(guide), guide: typedValue(text) }, reload);
    clearDrafts(form);
  };
  return (
    <FormDialog
      title="Edit as JSON"
      class="style-dialog"
      action="Save"
      blocked={!!broken}
      onClose={onClose}
      onSubmit={save}
    >
      {warning}
      <Field label="W3C design tokens. A value can be given as CSS">
        <textarea class="mono" rows={14} spellcheck={false} value={text} onInput={typing(edit)} />
      </Field>
      <Problem text={broken} />
      {!broken && settled !== saved && <Preview project={guide.project} text={settled} />}
    </FormDialog>
  );
}

export function RestoreDialog({ guide, reload, onClose, number }: Props & { number: number }) {
  const path = `/revisions/${number}`;
  const { data, problem } = useLoaded<Api["StyleChange"]>(withQuery(`style-guide${path}`, { project: guide.project }));
  return (
    <FormDialog
      title={`Restore revision ${number}`}
      class="style-dialog"
      action="Restore"
      blocked={!data?.diff}
      onClose={onClose}
      onSubmit={() => send("POST", `${path}/restore`, seen(guide), reload)}
    >
      <Problem text={problem} />
      {data && <ChangeView change={data} />}
    </FormDialog>
  );
}
