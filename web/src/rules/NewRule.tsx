import { useState } from "preact/hooks";
import { call } from "../api/client";
import type { Api } from "../api/types";
import { newestFirst, recentFolders, titleOf } from "../state/hub";
import { Problem } from "../ui/basics";
import { Select } from "../ui/fields";
import { nameFirst } from "../ui/format";
import { submitting, typing, useTask } from "../ui/hooks";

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

export function NewRule({ onAdded }: { onAdded: () => void }) {
  const [decision, setDecision] = useState<Api["Ruling"]>("deny");
  const [kind, setKind] = useState<Kind>("prefix");
  const [pattern, setPattern] = useState("");
  const [where, setWhere] = useState("");
  const task = useTask();
  const open = newestFirst.value.filter((session) => !session.archived && !session.parent);
  const places: [string, string][] = [
    ["", "in all projects"],
    ...recentFolders.value.map((path): [string, string] => [path, `in ${nameFirst(path)}`]),
    ...open.map((session): [string, string] => [session.id, `in the session ${titleOf(session)}`]),
  ];
  const add = async () => {
    const level = where.startsWith("/") ? { project: where } : { session: where || null };
    await call("POST", "rules", { decision, kind, pattern: pattern.trim(), ...level } satisfies Api["NewRule"]);
    setPattern("");
    onAdded();
  };
  return (
    <form class="box stack tight" onSubmit={submitting(() => task.run(add))}>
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
        <Select label="Where" value={where} onChange={setWhere} options={places} />
        <button class="primary">Add</button>
      </div>
      <Problem text={task.problem} />
    </form>
  );
}
