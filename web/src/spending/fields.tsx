import type { Api } from "../api/types";
import { Check, Field, type Choosing } from "../ui/fields";
import { exactDollars } from "../ui/format";
import { typing } from "../ui/hooks";
import type { TypedBudget } from "./budget";

export function BudgetFields({ value, onChange, unset }: Choosing<TypedBudget> & { unset: string }) {
  const input = (name: keyof TypedBudget, min: string, step: string) => (
    <input
      type="number"
      {...{ min, step }}
      placeholder={unset}
      value={value[name]}
      onInput={typing((text) => onChange({ ...value, [name]: text }))}
    />
  );
  return (
    <div class="row">
      <Field label="Limit in US dollars">{input("dollars", "0", "any")}</Field>
      <Field label="Limit in tokens">{input("tokens", "1", "1")}</Field>
    </div>
  );
}

export const RefuseCards = (props: Choosing<boolean>) => (
  <Check {...props}>Refuse all cards, so that the work never waits for you</Check>
);

export function SpentSoFar({ spending: { spent, reached } }: { spending: Api["Spending"] }) {
  return (
    <p class="small">
      Spent: {exactDollars(spent.dollars)}
      {spent.estimated > 0 &&
        ` (${exactDollars(spent.estimated)} of it estimated, where a host gave no price)`} and{" "}
      {spent.tokens.toLocaleString("en")} tokens that were not cached.{" "}
      {reached && <span class="tag caution">limit reached</span>}
    </p>
  );
}
