import { useState } from "preact/hooks";
import { call } from "../api/client";
import type { Api, Mode } from "../api/types";
import { recentFolders } from "../state/hub";
import { Problem } from "../ui/basics";
import { modeOptions, Select } from "../ui/fields";
import { MODE_LABELS, nameFirst } from "../ui/format";
import { submitting, typing, useTask } from "../ui/hooks";
import { Reason } from "../ui/Reason";

const OUTCOMES: Record<string, [string, string]> = {
  allow: ["Allowed", "good"],
  ask: ["Asks first", "caution"],
  pending: ["Waiting", "caution"],
  deny: ["Refused", "bad"],
};

export function Outcome({ outcome }: { outcome: string }) {
  const [label, tone] = OUTCOMES[outcome] ?? [outcome, ""];
  return <span class={`tag ${tone}`}>{label}</span>;
}

export function TryCommand() {
  const folders = recentFolders.value.length ? recentFolders.value : ["~/project"];
  const [shell, setShell] = useState("");
  const [mode, setMode] = useState<Mode>("read-only");
  const [cwd, setCwd] = useState(folders[0] ?? "");
  const [checked, setChecked] = useState<Api["Checked"]>();
  const task = useTask();
  const check = async () => setChecked(await call<Api["Checked"]>("POST", "check", { shell, mode, cwd }));
  return (
    <form class="box stack tight" onInput={() => setChecked(undefined)} onSubmit={submitting(() => task.run(check))}>
      <h2>
        Try a command <span class="muted small">Nothing is run.</span>
      </h2>
      <div class="row">
        <input
          required
          class="mono grow roomy-field"
          aria-label="Command"
          placeholder="git log | head"
          spellcheck={false}
          autocapitalize="off"
          value={shell}
          onInput={typing(setShell)}
        />
        <Select label="Mode to try" value={mode} onChange={setMode} options={modeOptions} />
        <Select label="Folder" value={cwd} onChange={setCwd} options={folders.map((path) => [path, nameFirst(path)])} />
        <button class="primary">Check</button>
      </div>
      <Problem text={task.problem} />
      <div role="status">
        {checked && (
          <p>
            <Outcome outcome={checked.decision} /> <Reason text={checked.reason} />
            <span class="muted small block">
              {MODE_LABELS[checked.mode]} · effect {checked.effect} · rule {checked.rule}
              {checked.sandbox && checked.decision === "allow" && " · runs in the sandbox"}
            </span>
          </p>
        )}
      </div>
    </form>
  );
}
