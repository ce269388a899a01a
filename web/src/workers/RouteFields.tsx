import type { Api } from "../api/types";
import { hostTitle } from "../state/hub";
import { Exact } from "../ui/basics";
import { Check, Field, hostOptions, modeChoices, Select } from "../ui/fields";
import { MODES } from "../ui/format";
import { choiceOf, ModelFields } from "../ui/modelFields";
import { useClasses } from "./classes";

interface Props {
  route: Api["Route"];
  cwd?: string;
  change: Api["RouteChange"];
  onChange: (change: Api["RouteChange"]) => void;
}

/** On the card of a dispatch. What is shown is what is sent, so a change of class moves nothing else unseen. */
export function RouteFields({ route, cwd, change, onChange }: Props) {
  const { options } = useClasses();
  const several = route.hosts.length > 1;
  const shown = {
    class: route.task_class,
    host: several ? null : route.hosts[0],
    ...choiceOf(route),
    mode: route.mode,
    worktree: route.worktree,
    ...change,
  };
  const set = (part: Api["RouteChange"]) => onChange({ ...shown, ...part });
  const all: [string, string][] = several ? [["", route.hosts.map(hostTitle).join(" and ")]] : [];
  return (
    <>
      <p class="exact framed" tabIndex={0}>
        <Exact text={route.task} />
      </p>
      <div class="row">
        <Field label="Class">
          <Select label="Class" value={shown.class ?? ""} onChange={(name) => set({ class: name })} options={options} />
        </Field>
        <Field label="Host">
          <Select
            label="Host"
            value={shown.host ?? ""}
            onChange={(host) => set({ host: host || null, model: "", agent: "" })}
            options={[...all, ...hostOptions()]}
          />
        </Field>
        <Field label="Mode">
          <Select
            label="Worker's mode"
            value={shown.mode ?? route.mode}
            onChange={(mode) => set({ mode })}
            options={modeChoices().slice(0, MODES.indexOf("ask") + 1)}
          />
        </Field>
      </div>
      <ModelFields host={shown.host ?? undefined} cwd={cwd} value={choiceOf(shown)} onChange={set} />
      <Check value={!!shown.worktree} onChange={(worktree) => set({ worktree })}>
        In its own worktree
      </Check>
      {route.scope && (
        <p class="small">
          It may write: <code>{route.scope.join(", ")}</code>
        </p>
      )}
      {route.capped && (
        <p class="muted small">{`The agent asked for ${route.requested_mode} mode. A worker cannot be above its parent.`}</p>
      )}
    </>
  );
}
