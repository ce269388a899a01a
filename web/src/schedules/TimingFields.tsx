import { useId } from "preact/hooks";
import type { Api } from "../api/types";
import { Problem } from "../ui/basics";
import { Field, Select, type Choosing } from "../ui/fields";
import { typing, usePreview, useSettled } from "../ui/hooks";
import { inZone, timingFrom, type Repeat, type TypedTiming } from "./timing";

const REPEATS: [Repeat, string][] = [
  ["once", "Once"],
  ["daily", "Every day"],
  ["weekdays", "Monday to Friday"],
  ["weekly", "Every week"],
  ["cron", "By cron"],
];
const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"].map(
  (name, index): [string, string] => [String((index + 1) % 7), name],
);

export function TimingFields({ value, onChange }: Choosing<TypedTiming>) {
  const zones = useId();
  const set = (part: Partial<TypedTiming>) => onChange({ ...value, ...part });
  const typed = (name: "at" | "time" | "cron" | "timezone") => ({
    required: true,
    value: value[name],
    onInput: typing((text) => set({ [name]: text })),
  });
  // What was picked so far is the start of the expression.
  const chooseRepeat = (repeat: Repeat) => set({ repeat, cron: timingFrom(value)?.cron ?? value.cron });
  const timing = JSON.parse(useSettled(JSON.stringify(timingFrom(value)))) as Api["ScheduleTiming"] | null;
  return (
    <div class="stack tight">
      <div class="row timing">
        <Field label="Repeat">
          <Select label="Repeat" value={value.repeat} onChange={chooseRepeat} options={REPEATS} />
        </Field>
        {value.repeat === "weekly" && (
          <Field label="Day">
            <Select label="Day" value={value.weekday} onChange={(weekday) => set({ weekday })} options={WEEKDAYS} />
          </Field>
        )}
        {value.repeat === "once" ? (
          <Field label="Date and time">
            <input type="datetime-local" {...typed("at")} />
          </Field>
        ) : value.repeat === "cron" ? (
          <Field label="Cron expression">
            <input class="mono" placeholder="0 2 * * 1-5" spellcheck={false} autocapitalize="off" {...typed("cron")} />
          </Field>
        ) : (
          <Field label="Time">
            <input type="time" {...typed("time")} />
          </Field>
        )}
        <Field label="Time zone">
          <input list={zones} spellcheck={false} autocapitalize="off" {...typed("timezone")} />
        </Field>
        <datalist id={zones}>
          {Intl.supportedValuesOf("timeZone").map((zone) => (
            <option key={zone} value={zone} />
          ))}
        </datalist>
      </div>
      <div role="status">{timing && <NextTimes timing={timing} />}</div>
    </div>
  );
}

function NextTimes({ timing }: { timing: Api["ScheduleTiming"] }) {
  const { last, problem } = usePreview<Api["Upcoming"]>("schedules/preview", timing);
  if (!last) return <Problem text={problem} />;
  return (
    <div class="small">
      <strong>{last.summary}</strong>
      <ul class="muted" aria-label="Next times">
        {last.times.slice(0, 3).map((time) => (
          <li key={time}>{inZone(time, last.timezone)}</li>
        ))}
      </ul>
    </div>
  );
}
