import { Check } from "../ui/fields";

/** A chat channel's daily summary. An empty time turns it off. */
export function SummaryTime({ time, onChange }: { time: string | null; onChange: (time: string) => void }) {
  return (
    <div class="row">
      <Check value={time !== null} onChange={(wanted) => onChange(wanted ? "08:00" : "")}>
        Send me each day what happened while I was away
      </Check>
      {time !== null && (
        <input
          type="time"
          aria-label="Time of the summary, on the hub's clock"
          defaultValue={time}
          onBlur={({ currentTarget: { value } }) => value && value !== time && onChange(value)}
        />
      )}
    </div>
  );
}
