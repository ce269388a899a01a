import { useId } from "preact/hooks";
import { call } from "../api/client";
import type { Api } from "../api/types";
import { ModeLine } from "../session/ModeSwitch";
import type { DialogProps } from "../shell/dialogs";
import { budgetFrom, isSame, typedFrom } from "../spending/budget";
import { BudgetFields, RefuseCards } from "../spending/fields";
import { clearDrafts, useDraft } from "../state/drafts";
import { about, recentFolders } from "../state/hub";
import { FormDialog } from "../ui/Dialog";
import { Field, hostOptions } from "../ui/fields";
import { withTilde } from "../ui/format";
import { typing } from "../ui/hooks";
import { choiceOf, onAnotherHost, orNulls, SuccessorFields } from "../ui/modelFields";
import { foldOf } from "../ui/modes";
import { hoursOf, timingFrom, typedTiming } from "./timing";
import { TimingFields } from "./TimingFields";

const USUAL_HOURS = 4;

/** Makes a schedule, or changes the one that is given. */
export function ScheduleDialog(props: DialogProps & { schedule?: Api["Schedule"]; onDone: () => void }) {
  const { schedule: old } = props;
  const folders = useId();
  const hosts = hostOptions();
  const name = `schedule.${old?.id ?? "new"}`;
  const [text, setText] = useDraft(`${name}.text`, old?.text ?? "");
  const [title, setTitle] = useDraft(`${name}.title`, old?.title ?? "");
  const [cwd, setCwd] = useDraft(`${name}.cwd`, withTilde(old?.cwd ?? recentFolders.value[0] ?? ""));
  const [base, setBase] = useDraft(`${name}.base`, old?.base ?? "");
  const [timing, setTiming] = useDraft(`${name}.timing`, typedTiming(old));
  const [host, setHost] = useDraft(`${name}.host`, old?.host ?? hosts[0]?.[0] ?? "");
  const [choice, setChoice] = useDraft(`${name}.choice`, choiceOf(old));
  const [mode, setMode] = useDraft(`${name}.mode`, old?.mode ?? about.value?.default_mode ?? "ask");
  const [budget, setBudget] = useDraft(`${name}.budget`, typedFrom(old?.budget));
  const oldHours = old ? hoursOf(old.timeout) : "";
  const [hours, setHours] = useDraft(`${name}.hours`, oldHours);
  const [refuses, setRefuses] = useDraft(`${name}.refuses`, old?.refuse_cards ?? false);
  const chooseHost = (chosen: string) => {
    setHost(chosen);
    setChoice(onAnotherHost(choice));
  };

  const save = async () => {
    const always = { text, cwd: cwd.trim(), host, mode, refuse_cards: refuses };
    const timeout = Math.max(1, Math.round((Number(hours) || USUAL_HOURS) * 3600));
    if (old) {
      // Only what differs is sent, since a time that has passed would be refused.
      const now = { ...always, ...choice, title: title.trim(), base: base.trim() };
      const before = {
        ...old,
        ...choiceOf(old),
        cwd: withTilde(old.cwd),
        title: old.title ?? "",
        base: old.base ?? "",
      };
      const change: Api["ScheduleChange"] = {
        ...Object.fromEntries(
          Object.entries(now).filter(([field, value]) => value !== before[field as keyof typeof now]),
        ),
        ...(host !== old.host && choice),
        ...(!isSame(timingFrom(timing), timingFrom(typedTiming(old))) && timingFrom(timing)),
        ...(!isSame(budget, typedFrom(old.budget)) && { budget: budgetFrom(budget) ?? {} }),
        ...(hours !== oldHours && { timeout }),
      };
      if (Object.keys(change).length) await call("PATCH", `schedules/${old.id}`, change);
    } else {
      const rest = { title: title.trim() || null, base: base.trim() || null, budget: budgetFrom(budget), timeout };
      const made: Api["NewSchedule"] = { ...always, ...rest, ...orNulls(choice), ...timingFrom(timing) };
      await call("POST", "schedules", made);
    }
    clearDrafts(name);
    props.onDone();
  };

  const folded = foldOf(mode);
  return (
    <FormDialog
      title={old ? "Edit the schedule" : "New schedule"}
      action={old ? "Save" : "Schedule"}
      onClose={props.onClose}
      onSubmit={save}
    >
      <Field label="Task">
        <textarea required rows={3} value={text} onInput={typing(setText)} />
      </Field>
      <Field label="Project">
        <input
          required
          class="mono"
          list={folders}
          spellcheck={false}
          autocapitalize="off"
          value={cwd}
          onInput={typing(setCwd)}
        />
      </Field>
      <datalist id={folders}>
        {recentFolders.value.map((folder) => (
          <option key={folder} value={withTilde(folder)} />
        ))}
      </datalist>
      <TimingFields value={timing} onChange={setTiming} />
      <SuccessorFields
        hosts={hosts}
        cwd={cwd}
        host={[host, chooseHost]}
        choice={[choice, setChoice]}
        mode={[mode, setMode]}
      />
      <ModeLine {...folded} sandboxed={about.value?.sandbox.available ?? false} />
      <RefuseCards value={refuses} onChange={setRefuses} />
      {folded.mode === "ask" && (
        <p class="caution small">
          {refuses
            ? "In Ask, each edit is a card, so each would be refused."
            : "In Ask, a run waits for you at its first edit."}{" "}
          Workspace and Auto edit on their own.
        </p>
      )}
      <BudgetFields value={budget} onChange={setBudget} unset={old ? "No limit" : "Default"} />
      <Field label="Hours that a run may work">
        <input
          type="number"
          min="0.001"
          step="any"
          placeholder={String(USUAL_HOURS)}
          value={hours}
          onInput={typing(setHours)}
        />
      </Field>
      <div class="row">
        <Field label="Title (optional)">
          <input maxLength={200} value={title} onInput={typing(setTitle)} />
        </Field>
        <Field label="Branch to start from (optional)">
          <input
            class="mono"
            placeholder="origin/main"
            spellcheck={false}
            autocapitalize="off"
            value={base}
            onInput={typing(setBase)}
          />
        </Field>
      </div>
    </FormDialog>
  );
}
