import { useState } from "preact/hooks";
import type { Api } from "../api/types";
import { clearDrafts, useDraft } from "../state/drafts";
import { newestFirst, recentFolders, sessions, successorOf, titleOf } from "../state/hub";
import { Problem } from "../ui/basics";
import { Select } from "../ui/fields";
import { nameFirst } from "../ui/format";
import { submitting, typing, useTask } from "../ui/hooks";
import { changeRules } from "./hooks";
import { Preview } from "./Preview";

type Kind = Api["NewRule"]["kind"];

/** Each with its label and an example. */
export const KINDS: Record<Kind, [string, string]> = {
  prefix: ["commands that start", "git push"],
  command: ["exactly the command", "rm -rf dist"],
  edit: ["changing", "db/migrations/"],
  read: ["reading", ".env"],
  mcp: ["the MCP tool", "github.delete_*"],
  domain: ["the domain", "*.example.com"],
};

export function NewRule() {
  const [decision, setDecision] = useDraft<Api["Ruling"]>("rule.decision", "deny");
  const [kind, setKind] = useDraft<Kind>("rule.kind", "prefix");
  const [pattern, setPattern] = useDraft("rule.text.pattern", "");
  const [note, setNote] = useDraft("rule.text.note", "");
  const [chosen, setWhere] = useDraft("rule.where", "");
  const where = successorOf(chosen) ?? chosen;
  const task = useTask();
  const [submitted, setSubmitted] = useState(false);
  const open = newestFirst.value.filter((session) => !session.archived && !session.parent && !session.moved_to);
  const labelOf = (place: string) =>
    place.startsWith("/") ? `in ${nameFirst(place)}` : `in the session ${titleOf(sessions.value.get(place))}`;
  // A kept choice stays in the menu, or the form would show "all projects" and save something else.
  const places = new Set([...recentFolders.value, ...open.map((session) => session.id), where].filter(Boolean));
  const level = where.startsWith("/") ? { project: where } : { session: where || null };
  const rule = { decision, kind, pattern, ...level } satisfies Api["NewRule"];
  const add = async () => {
    await changeRules("POST", "rules", { ...rule, note: note.trim() || null });
    clearDrafts("rule.text");
  };
  const submit = () => {
    setSubmitted(true);
    task.run(add);
  };
  const refusal = submitted ? task.problem : null;
  return (
    <form class="box stack tight new-rule" onInput={() => setSubmitted(false)} onSubmit={submitting(submit)}>
      <h2>Add a rule</h2>
      <div class="row">
        <Select
          label="Decision"
          value={decision}
          onChange={setDecision}
          options={[
            ["deny", "Deny"],
            ["ask", "Ask about"],
            ["allow", "Allow"],
          ]}
        />
        <Select
          label="Kind"
          value={kind}
          onChange={setKind}
          options={Object.entries(KINDS).map(([name, [label]]) => [name as Kind, label])}
        />
        <input
          required
          class="mono grow roomy-field"
          aria-label="Pattern"
          placeholder={KINDS[kind][1]}
          spellcheck={false}
          autocapitalize="off"
          value={pattern}
          onInput={typing(setPattern)}
        />
      </div>
      <div class="row">
        <Select
          label="Where"
          value={where}
          onChange={setWhere}
          options={[["", "in all projects"], ...[...places].map((place): [string, string] => [place, labelOf(place)])]}
        />
        <input
          class="grow roomy-field"
          aria-label="Note"
          placeholder="Note (optional)"
          value={note}
          onInput={typing(setNote)}
        />
        <button class="primary">Add</button>
      </div>
      <Problem text={refusal} />
      <div role="status">{!refusal && pattern.trim() && <Preview rule={rule} />}</div>
    </form>
  );
}
