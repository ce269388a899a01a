/** The fields that choose what answers in a session: the model, its effort and the host's own agent. */

import { useId, useState } from "preact/hooks";
import { withQuery } from "../api/client";
import type { Api, Effort, Mode } from "../api/types";
import { Field, modeChoices, Select, type Choosing } from "./fields";
import { EFFORT_LABELS, EFFORTS } from "./format";
import { typing, useLoaded } from "./hooks";

/** Each is empty for its default. */
export interface ModelChoice {
  model: string;
  effort: Effort | "";
  agent: string;
}

export const DEFAULTS: ModelChoice = { model: "", effort: "", agent: "" };

export const choiceOf = (of: { [Name in keyof ModelChoice]?: ModelChoice[Name] | null } = {}): ModelChoice => ({
  model: of.model ?? "",
  effort: of.effort ?? "",
  agent: of.agent ?? "",
});

/** Effort has one scale, so it holds on another host. Models and agents are a host's own. */
export const onAnotherHost = ({ effort }: ModelChoice): ModelChoice => ({ ...DEFAULTS, effort });

/** For a request in which null, and not an empty text, stands for the default. */
export const orNulls = ({ model, effort, agent }: ModelChoice) => ({
  model: model || null,
  effort: effort || null,
  agent: agent.trim() || null,
});

/** Listing a host's models or agents starts that host, so it waits until the person shows interest. */
function useOnFocus<Data>(path: string): [Data | undefined, () => void] {
  const [wanted, setWanted] = useState<string>();
  const { data } = useLoaded<Data>(wanted === path ? path : null);
  return [data, () => setWanted(path)];
}

function Suggesting(props: Choosing<string> & { label: string; options?: string[][]; onFocus: () => void }) {
  const list = useId();
  return (
    <>
      <input
        aria-label={props.label}
        class="model-input"
        placeholder={`Default ${props.label.toLowerCase()}`}
        list={list}
        spellcheck={false}
        autocapitalize="off"
        value={props.value}
        onFocus={props.onFocus}
        onInput={typing(props.onChange)}
      />
      <datalist id={list}>
        {props.options?.map(([value, label]) => (
          <option key={value} value={value} label={label} />
        ))}
      </datalist>
    </>
  );
}

export function ModelInput({ host, value, onChange }: Choosing<string> & { host: string }) {
  const [data, onFocus] = useOnFocus<Api["ModelList"]>(`hosts/${host}/models`);
  const options = data?.models.map(({ id, name }) => [id, name]);
  return <Suggesting label="Model" {...{ value, options, onFocus }} onChange={(text) => onChange(text.trim())} />;
}

export function AgentInput({ host, cwd, ...choosing }: Choosing<string> & { host: string; cwd?: string }) {
  const [data, onFocus] = useOnFocus<Api["AgentList"]>(withQuery(`hosts/${host}/agents`, { cwd: cwd ?? "~" }));
  const options = data?.agents.map(({ name, description }) => [name, description]);
  return <Suggesting label="Agent" {...choosing} {...{ options, onFocus }} />;
}

/** Every level can be chosen, since a model gets the nearest that it has. Without a `host`, none is marked. */
export function EffortSelect(props: Choosing<Effort | ""> & { host?: string; model?: string; unset?: string }) {
  const { host, model, unset = "Default effort", ...choosing } = props;
  const [data, ask] = useOnFocus<Api["ModelList"]>(`hosts/${host}/models`);
  const offered = data?.models.find((each) => (model ? each.id === model : each.default))?.efforts ?? EFFORTS;
  const lacking = offered.length ? " (gets the model's nearest)" : " (no effect on this model)";
  const options = EFFORTS.map((each): [Effort, string] => [
    each,
    EFFORT_LABELS[each] + (offered.includes(each) ? "" : lacking),
  ]);
  return <Select label="Effort" {...choosing} options={[["", unset], ...options]} onFocus={host ? ask : undefined} />;
}

/** With no `host`, as when there are several, only the effort can be chosen. */
export function ModelFields(props: Choosing<ModelChoice> & { host?: string; cwd?: string; unset?: string }) {
  const { host, cwd, unset, value, onChange } = props;
  const set = (part: Partial<ModelChoice>) => onChange({ ...value, ...part });
  return (
    <div class="row">
      {host && (
        <Field label="Model">
          <ModelInput host={host} value={value.model} onChange={(model) => set({ model })} />
        </Field>
      )}
      <Field label="Effort">
        <EffortSelect
          {...{ host, unset }}
          model={value.model}
          value={value.effort}
          onChange={(effort) => set({ effort })}
        />
      </Field>
      {host && (
        <Field label="Agent">
          <AgentInput host={host} cwd={cwd} value={value.agent} onChange={(agent) => set({ agent })} />
        </Field>
      )}
    </div>
  );
}

type State<Value> = [value: Value, onChange: (value: Value) => void];

/** All that is chosen for a session that carries another on. */
export function SuccessorFields(props: {
  hosts: [string, string][];
  cwd?: string;
  host: State<string>;
  choice: State<ModelChoice>;
  mode: State<Mode>;
}) {
  const [host, setHost] = props.host;
  const [choice, setChoice] = props.choice;
  const [mode, setMode] = props.mode;
  return (
    <>
      <div class="row">
        <Field label="Host">
          <Select label="Host" value={host} onChange={setHost} options={props.hosts} />
        </Field>
        <Field label="Mode">
          <Select label="Mode" value={mode} onChange={setMode} options={modeChoices()} />
        </Field>
      </div>
      <ModelFields host={host} cwd={props.cwd} value={choice} onChange={setChoice} />
    </>
  );
}
