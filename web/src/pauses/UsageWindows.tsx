/** How much of each subscription is used, and when it is reset. */

import { call, PATIENTLY } from "../api/client";
import type { Api } from "../api/types";
import { hostTitle, sessions, titleOf } from "../state/hub";
import { sessionPath } from "../state/router";
import { Ago, HubText, Problem } from "../ui/basics";
import { shortTime, hasPassed } from "../ui/format";
import { usePolled, useTask } from "../ui/hooks";

export function UsageWindows() {
  const pauses = [...sessions.value.values()].filter((session) => session.pause).length;
  const { data, problem, reload } = usePolled<Api["LimitsReport"]>("limits", () => 30_000, pauses);
  const task = useTask();
  // Only this reply says why a host could not be asked.
  const ask = async () => {
    const { hosts } = await call<Api["LimitsReport"]>("POST", "limits/refresh", {}, { ...PATIENTLY, repeatable: true });
    reload();
    const failures = hosts.filter((host) => host.error).map((host) => `${host.title}: ${host.error}`);
    if (failures.length) throw new Error(failures.join("\n"));
  };
  const known = data?.hosts.filter((host) => host.windows.length + host.reached.length > 0) ?? [];
  return (
    <section class="stack tight">
      <div class="row">
        <h2 class="grow">Subscriptions</h2>
        <button class="quiet" aria-busy={task.busy} onClick={() => task.run(ask)}>
          {task.busy ? "Asking…" : "Ask the hosts"}
        </button>
      </div>
      <Problem text={problem ?? task.problem} />
      {known.length > 0 && (
        <div class="tiles windows">
          {known.map((host) => (
            <OfHost key={host.host} limits={host} />
          ))}
        </div>
      )}
      {data && (
        <p class="muted small">
          {!known.length && "No host has given its usage windows. One that uses a key has none. "}
          <HubText
            text={
              data.fallback_hosts.length
                ? `At a limit, a session moves to the first that is free of ${data.fallback_hosts.map(hostTitle).join(", ")}.`
                : "At a limit, a session waits for the reset. With `fallback_hosts` in config.toml, it moves to another host."
            }
          />
        </p>
      )}
    </section>
  );
}

function OfHost({ limits: { title, windows, reached, paused, seen_at } }: { limits: Api["HostLimits"] }) {
  return (
    <div class="box stack tight" role="group" aria-label={`Limits of ${title}`}>
      <p>
        <strong>{title}</strong>{" "}
        {seen_at !== null && (
          <span class="muted small">
            <Ago time={seen_at} />
          </span>
        )}
      </p>
      {reached.map(({ until, is_reset, all_models, model }) => (
        <p key={model} class="caution small">
          At its limit{!all_models && ` for ${model ?? "the default model"}`}.{" "}
          {is_reset ? "It resets" : "bridge tries again"} {shortTime(until)}.
        </p>
      ))}
      {windows.map((window) => (
        <Window key={window.name} window={window} />
      ))}
      {paused.map((id) => (
        <a key={id} class="cut small" href={sessionPath(id)}>
          Paused: {titleOf(sessions.value.get(id))}
        </a>
      ))}
    </div>
  );
}

function Window({ window: { name, used_percent, resets_at } }: { window: Api["UsageWindow"] }) {
  // A figure from before the reset says nothing about now.
  const over = resets_at !== null && hasPassed(resets_at);
  const used = over ? null : used_percent;
  const facts = [
    used !== null && `${Math.round(used)}% used`,
    resets_at !== null && `${over ? "was reset" : "resets"} ${shortTime(resets_at)}`,
  ];
  return (
    <div class="small">
      {name} <span class="muted">{facts.filter(Boolean).join(", ")}</span>
      {used !== null && <meter aria-label={`${name}, used`} value={used} max={100} high={80} />}
    </div>
  );
}
