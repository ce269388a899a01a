import type { Api } from "../api/types";
import { hostTitle, sessions } from "../state/hub";
import { Exact, HubText, ModeTag } from "../ui/basics";
import { Check, Field, Select } from "../ui/fields";
import { choiceOf } from "../ui/modelFields";
import { useClasses } from "../workers/classes";
import { answerTo, placeOf, shownPlace } from "./places";
import { PlaceFields } from "./PlaceFields";
import { sureness } from "./Routed";

interface Props {
  route: Api["Route"];
  session: string;
  change: Api["RouteChange"];
  onChange: (change: Api["RouteChange"]) => void;
}

/** On the card of a routed session's `route` call. */
export function RouteChoice({ route, session, change, onChange }: Props) {
  const { classes, options } = useClasses();
  const own = sessions.value.get(session);
  const taskClass = change.class ?? route.task_class;
  const place = shownPlace(route, change);
  const pin = change.pin ?? false;
  const set = (part: Partial<Parameters<typeof answerTo>[1]>) =>
    onChange(answerTo(route, { taskClass, place, pin, ...part }));
  const hosts = [...new Set([...route.ready_hosts, placeOf(route).host].filter(Boolean))];
  const { model, effort } = choiceOf(own);
  return (
    <>
      <p class="typed">
        <Exact text={route.summary ?? ""} /> <span class="muted small">{sureness(route.confidence)}</span>
      </p>
      <PlaceFields
        value={place}
        onChange={(place) => set({ place })}
        hosts={hosts.map((host) => [host, hostTitle(host)])}
        itself="This session"
      >
        <Field label="Class">
          <Select
            label="Class"
            value={taskClass}
            onChange={(taskClass) => set({ taskClass })}
            options={classes?.[taskClass] ? options : [[taskClass, taskClass], ...options]}
          />
        </Field>
      </PlaceFields>
      {place.host && route.task !== route.summary && (
        <p class="exact framed" tabIndex={0} role="group" aria-label="The worker's task">
          <Exact text={route.task} />
        </p>
      )}
      <p class="muted small">
        {!place.host ? (
          `It works here, on ${[hostTitle(own?.host ?? ""), model, effort && `${effort} effort`].filter(Boolean).join(" · ")}.`
        ) : !route.direct && taskClass === route.task_class ? (
          <>
            The worker runs in <ModeTag mode={route.mode} />
            {route.worktree && ", in its own worktree"}. <HubText text={route.capped ?? ""} />
          </>
        ) : (
          `The worker gets the mode of the ${taskClass} class, and never one above this session's.`
        )}
      </p>
      {place.host && route.scope && taskClass === route.task_class && (
        <p class="small">
          It may write: <code>{route.scope.join(", ")}</code>
        </p>
      )}
      <Check value={pin} onChange={(pin) => set({ pin })}>
        Always route {taskClass} this way
      </Check>
    </>
  );
}
