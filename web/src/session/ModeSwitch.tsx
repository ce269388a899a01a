import { ShieldAlert, ShieldCheck, ShieldOff } from "lucide-preact";
import type { Mode, Session } from "../api/types";
import { setMode } from "../state/actions";
import { about } from "../state/hub";
import { HubText } from "../ui/basics";
import { MODE_LABELS, MODES } from "../ui/format";
import { foldOf } from "../ui/modes";

/** Buttons and not radios, whose arrow keys would put the session in every mode on the way. */
export function ModeSwitch({ session }: { session: Session }) {
  return (
    <div class="segments modes" role="group" aria-label="Mode">
      {MODES.map((mode) => {
        const cap = mode === session.mode ? null : foldOf(mode).cap;
        return (
          <button
            key={mode}
            type="button"
            class={cap ? "beyond" : `mode-${mode}`}
            aria-pressed={mode === session.mode}
            title={cap ?? about.value?.modes[mode]}
            onClick={() => setMode(session.id, mode)}
          >
            {MODE_LABELS[mode]}
          </button>
        );
      })}
    </div>
  );
}

const BACK_ENDS = { bubblewrap: "bubblewrap", landlock: "Landlock", seatbelt: "Seatbelt" };

export function ModeLine({ mode, sandboxed, cap }: { mode: Mode; sandboxed: boolean; cap?: string | null }) {
  const { back_end, summary, gaps = [] } = about.value?.sandbox ?? {};
  // A back end is named where it enforces less, and Settings says what.
  const held = back_end && gaps.length ? `Sandboxed by ${BACK_ENDS[back_end]}` : "Sandboxed";
  const [Shield, backing, tone] =
    mode === "full"
      ? [ShieldOff, "No sandbox", "bad"]
      : sandboxed
        ? [ShieldCheck, held, "good"]
        : [ShieldAlert, "Gate only", "caution"];
  return (
    <p class="mode-line">
      <a class={tone} href="/settings" title={[summary, ...gaps].join("\n")}>
        <Shield /> {backing}
      </a>{" "}
      <span class="meaning">{about.value?.modes[mode]}</span>{" "}
      {cap && (
        <strong class="caution">
          <HubText text={cap} />
        </strong>
      )}
    </p>
  );
}
