import type { ComponentChildren } from "preact";
import { Field, Select, type Choosing } from "../ui/fields";
import { EffortSelect, ModelInput } from "../ui/modelFields";
import { ITSELF, type Place } from "./places";

interface Props extends Choosing<Place> {
  hosts: [string, string][];
  /** What the choice of no worker is called. */
  itself: string;
  /** The field that comes first. */
  children: ComponentChildren;
}

export function PlaceFields({ value, onChange, hosts, itself, children }: Props) {
  const { host, model, effort } = value;
  const workers = hosts.map(([name, title]): [string, string] => [name, `${title} worker`]);
  return (
    <>
      <div class="row">
        {children}
        <Field label="Done by">
          <Select
            label="Done by"
            value={host}
            onChange={(host) => onChange(host ? { host, model: "", effort } : ITSELF)}
            options={[["", itself], ...workers]}
          />
        </Field>
      </div>
      {host && (
        <div class="row">
          <Field label="Model">
            <ModelInput host={host} value={model} onChange={(model) => onChange({ ...value, model })} />
          </Field>
          <Field label="Effort">
            <EffortSelect {...{ host, model }} value={effort} onChange={(effort) => onChange({ ...value, effort })} />
          </Field>
        </div>
      )}
    </>
  );
}
