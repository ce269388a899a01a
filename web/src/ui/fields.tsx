import type { ComponentChildren } from "preact";
import type { Mode } from "../api/types";
import { about } from "../state/hub";
import { MODE_LABELS, MODES } from "./format";
import { foldOf } from "./modes";

export interface Choosing<Value> {
  value: Value;
  onChange: (value: Value) => void;
}

export function Field({ label, children }: { label: string; children: ComponentChildren }) {
  return (
    <label class="field">
      <span>{label}</span>
      {children}
    </label>
  );
}

export function Select<Value extends string>(
  props: Choosing<Value> & { label: string; options: [Value, string][]; onFocus?: () => void },
) {
  return (
    <select
      aria-label={props.label}
      value={props.value}
      onFocus={props.onFocus}
      onChange={(event) => props.onChange(event.currentTarget.value as Value)}
    >
      {props.options.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

export function Check({ value, onChange, children }: Choosing<boolean> & { children: ComponentChildren }) {
  return (
    <label class="check">
      <input type="checkbox" checked={value} onChange={(event) => onChange(event.currentTarget.checked)} />
      <span>{children}</span>
    </label>
  );
}

export const modeOptions = MODES.map((mode): [Mode, string] => [mode, MODE_LABELS[mode]]);

/** For a choice of the mode to work in. One that the hub would fold says what it comes to. */
export const modeChoices = () =>
  modeOptions.map(([asked, label]): [Mode, string] => {
    const { mode } = foldOf(asked);
    return [asked, mode === asked ? label : `${label} (runs as ${MODE_LABELS[mode]})`];
  });

export function hostOptions(besides?: string): [string, string][] {
  const hosts = about.value?.hosts.filter((host) => host.name !== besides) ?? [];
  return hosts
    .toSorted((a, b) => Number(b.installed) - Number(a.installed))
    .map((host) => [host.name, host.installed ? host.title : `${host.title} (not installed)`]);
}
