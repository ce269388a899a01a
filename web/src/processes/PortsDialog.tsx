import { call, withQuery } from "../api/client";
import type { Api, Session } from "../api/types";
import type { DialogProps } from "../shell/dialogs";
import { change } from "../state/actions";
import { clearDrafts, useDraft } from "../state/drafts";
import { projectOf } from "../state/hub";
import { Problem } from "../ui/basics";
import { FormDialog } from "../ui/Dialog";
import { Field } from "../ui/fields";
import { lastName } from "../ui/format";
import { typing, useLoaded } from "../ui/hooks";
import { portsIn } from "./ports";

export function PortsDialog({ session, onClose }: DialogProps & { session: Session }) {
  const [cwd, draft] = [projectOf(session), `ports.${session.id}`];
  const { data, problem } = useLoaded<Api["ProjectPorts"]>(withQuery("ports", { cwd }));
  const own = Object.entries(useLoaded<Api["ProcessList"]>(`sessions/${session.id}/processes`).data?.variables ?? {});
  const [forProject, setForProject] = useDraft(`${draft}.project`, data?.granted.join(", ") ?? "");
  const [forSession, setForSession] = useDraft(`${draft}.session`, session.ports.join(", "));
  const save = async () => {
    const [granted, ports] = [portsIn(forProject), portsIn(forSession)];
    if (granted.join() !== data?.granted.join()) await call("PUT", "ports", { cwd, granted });
    if (ports.join() !== session.ports.join()) await change(session.id, { ports });
    clearDrafts(draft);
  };
  return (
    <FormDialog title="Ports" action="Save" blocked={!data} onClose={onClose} onSubmit={save}>
      <p>
        Sandboxed commands reach a service on this machine, such as a database, only if you grant its port. They can
        then do all that the service lets them.
      </p>
      <Field label={`For every session and check of ${lastName(data?.project ?? cwd)}`}>
        <input class="mono" readOnly={!data} value={forProject} onInput={typing(setForProject)} />
      </Field>
      <Field label="For this session only">
        <input class="mono" value={forSession} onInput={typing(setForSession)} />
      </Field>
      {own.length > 0 && (
        <p class="row">
          This worktree's own:
          {own.map(([name, port]) => (
            <code key={name}>{`${name}=${port}`}</code>
          ))}
        </p>
      )}
      <Problem text={problem} />
    </FormDialog>
  );
}
