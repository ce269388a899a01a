/** The dialogs that bound what sessions may spend and ask. */

import { useState } from "preact/hooks";
import { call } from "../api/client";
import type { Api, Session } from "../api/types";
import type { DialogProps } from "../shell/dialogs";
import { change } from "../state/actions";
import { titleOf, topOf } from "../state/hub";
import { Problem } from "../ui/basics";
import { FormDialog } from "../ui/Dialog";
import type { Choosing } from "../ui/fields";
import { shortTime } from "../ui/format";
import { useLoaded } from "../ui/hooks";
import { budgetFrom, budgetText, isSame, typedFrom, type TypedBudget } from "./budget";
import { BudgetFields, RefuseCards, SpentSoFar } from "./fields";

/** It has no draft: an old one would stand in for the limit in force, and be saved unseen along with the other. */
function useLimit<Loaded extends Api["Spending"]>(path: string | null) {
  const { data, problem } = useLoaded<Loaded>(path);
  const [typed, onChange] = useState<TypedBudget>();
  const value = typed ?? typedFrom(data?.budget);
  const changed = () => (isSame(value, typedFrom(data?.budget)) ? null : (budgetFrom(value) ?? {}));
  return { data, problem, changed, fields: { value, onChange } };
}

/** Either limit can be what holds a session up, so both are here. With no `session`, only the day's. */
export function SpendingDialog(props: DialogProps & { session?: Session; onDone?: () => void }) {
  const top = props.session && topOf(props.session);
  const own = useLimit<Api["Spending"]>(top ? `sessions/${top.id}/spending` : null);
  const day = useLimit<Api["DaySpending"]>("spending");
  const save = async () => {
    const [budget, today] = [own.changed(), day.changed()];
    if (top && budget) await change(top.id, { budget });
    if (today) await call("PUT", "spending", today);
    props.onDone?.();
  };
  return (
    <FormDialog title="Spending limits" action="Save" blocked={!day.data} onClose={props.onClose} onSubmit={save}>
      <Problem text={own.problem ?? day.problem} />
      {own.data && (
        <fieldset class="stack tight">
          <legend>
            <strong>{top === props.session ? "This session" : `“${titleOf(top)}”`}, with its workers</strong>
          </legend>
          <SpentSoFar spending={own.data} />
          <BudgetFields {...own.fields} unset="No limit" />
        </fieldset>
      )}
      {day.data && (
        <fieldset class="stack tight">
          <legend>
            <strong>All sessions, today</strong>
          </legend>
          <SpentSoFar spending={day.data} />
          <BudgetFields {...day.fields} unset="No limit" />
          <p class="muted small">
            From {shortTime(day.data.resets_at)}, that of config.toml holds: {budgetText(day.data.usual) || "no limit"}.
          </p>
        </fieldset>
      )}
      <p class="muted small">A limit counts what is spent already. Work pauses at it, and goes on when you raise it.</p>
    </FormDialog>
  );
}

export function RefuseCardsDialog({ session, onClose }: DialogProps & { session: Session }) {
  const refuse = () => change(session.id, { refuse_cards: true });
  return (
    <FormDialog danger title="Refuse all cards" action="Refuse them for good" onClose={onClose} onSubmit={refuse}>
      <p>
        Whatever would wait for you in “{titleOf(session)}” is refused at once, and the agent is told. That holds for
        its workers and forks too. In Auto, the reviewer still answers what it can.
      </p>
      <p class="notice warning">This cannot be undone.</p>
    </FormDialog>
  );
}

export interface StartLimits {
  budget: Api["Budget"] | null;
  refuse_cards: boolean;
}

export function StartLimitsDialog({ value, onChange, onClose }: DialogProps & Choosing<StartLimits>) {
  const [typed, setTyped] = useState(typedFrom(value.budget));
  const [refuses, setRefuses] = useState(value.refuse_cards);
  const use = () =>
    Promise.resolve(typed)
      .then(budgetFrom)
      .then((budget) => onChange({ budget, refuse_cards: refuses }));
  return (
    <FormDialog title="Limits of the new session" action="Use these" onClose={onClose} onSubmit={use}>
      <BudgetFields value={typed} onChange={setTyped} unset="As in config.toml" />
      <RefuseCards value={refuses} onChange={setRefuses} />
      <p class="muted small">
        Both hold for its workers too. You can raise the limit later, but not allow cards again.
      </p>
    </FormDialog>
  );
}
