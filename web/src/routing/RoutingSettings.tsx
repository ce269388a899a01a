import { Pencil, X } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { call } from "../api/client";
import type { Api } from "../api/types";
import { openDialog, type DialogProps } from "../shell/dialogs";
import { address } from "../state/router";
import { IconButton, Problem } from "../ui/basics";
import { FormDialog } from "../ui/Dialog";
import { Field, hostOptions, Select } from "../ui/fields";
import { useLoaded, useReturns, useTask } from "../ui/hooks";
import { useClasses } from "../workers/classes";
import { PlaceFields } from "./PlaceFields";
import { ITSELF, pinFor, placeIn } from "./places";
import { assigneeText } from "./Routed";

type Settings = Api["RoutingSettings"];

const ASK: [Settings["ask"], string][] = [
  ["always", "Always"],
  ["unsure", "When the agent is unsure"],
  ["never", "Never"],
];

const pinPath = (taskClass: string) => `routing/pins/${encodeURIComponent(taskClass)}`;

export function RoutingSettings() {
  const { data, problem, reload } = useLoaded<Settings>("routing", useReturns());
  const task = useTask();
  const save = (method: string, path: string, body?: object) =>
    task.run(() => call(method, path, body).finally(reload));
  const pins = data?.pins ?? {};
  const section = useRef<HTMLElement>(null);
  // The browser looks for an address's anchor only before this page has loaded.
  const wanted = !!data && address.value.hash === "#routing";
  useEffect(() => void (wanted && section.current?.scrollIntoView()), [wanted]);
  const edit = (taskClass?: string) =>
    openDialog((props) => <PinDialog {...{ pins, taskClass }} onDone={reload} {...props} />);
  return (
    <section class="stack tight" ref={section} aria-label="Routing">
      <h2>Routing</h2>
      <p class="muted small">
        In a routed session the agent picks who does each request: itself, or a worker on any ready host. A pin decides
        that for a whole class. No route raises a mode.
      </p>
      <Problem text={problem ?? task.problem} />
      {data && (
        <div class="box stack">
          <Field label="Ask me about a route">
            <Select
              label="Ask me about a route"
              value={data.ask}
              onChange={(ask) => save("PATCH", "routing", { ask })}
              options={ASK}
            />
          </Field>
          <p class="muted small">A session in Ask also asks before it starts a worker.</p>
          {Object.keys(pins).length > 0 && (
            <ul class="list" aria-label="Pins">
              {Object.entries(pins).map(([taskClass, pin]) => (
                <li key={taskClass} class="entry">
                  <span class="grow">
                    <strong>{taskClass}</strong>{" "}
                    <span class="muted">{pin.direct ? "The session itself" : assigneeText(pin)}</span>
                  </span>
                  <IconButton icon={Pencil} label={`Change the pin for ${taskClass}`} onClick={() => edit(taskClass)} />
                  <IconButton
                    icon={X}
                    label={`Unpin ${taskClass}`}
                    onClick={() => save("DELETE", pinPath(taskClass))}
                  />
                </li>
              ))}
            </ul>
          )}
          <div class="row">
            <button onClick={() => edit()}>Pin a class…</button>
          </div>
        </div>
      )}
    </section>
  );
}

function PinDialog(props: DialogProps & { pins: Settings["pins"]; taskClass?: string; onDone: () => void }) {
  const { pins, onClose } = props;
  const { classes, options, problem } = useClasses();
  const [chosen, setChosen] = useState(props.taskClass);
  const [place, setPlace] = useState(chosen ? placeIn(pins[chosen] ?? {}) : ITSELF);
  const taskClass = chosen ?? (options.find(([name]) => !pins[name]) ?? options[0])?.[0] ?? "";
  const save = () => call("PUT", pinPath(taskClass), pinFor(place)).then(props.onDone);
  return (
    <FormDialog title="Pin a route" action="Pin" blocked={!taskClass} onClose={onClose} onSubmit={save}>
      <Problem text={problem} />
      <PlaceFields value={place} onChange={setPlace} hosts={hostOptions()} itself="The session itself">
        <Field label="Class">
          <Select
            label="Class"
            value={taskClass}
            onChange={setChosen}
            options={props.taskClass ? [[taskClass, taskClass]] : options}
          />
        </Field>
      </PlaceFields>
      <p class="muted small">
        {classes?.[taskClass]?.description} {!props.taskClass && pins[taskClass] && "This replaces its pin."}
      </p>
    </FormDialog>
  );
}
