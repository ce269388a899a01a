import { useState } from "preact/hooks";
import { call, hasCode, messageOf, PATIENTLY } from "../api/client";
import type { Api, Session } from "../api/types";
import type { DialogProps } from "../shell/dialogs";
import { hostTitle, isBusy, sessions } from "../state/hub";
import { machine } from "../state/machine";
import { HubText } from "../ui/basics";
import { Code } from "../ui/Code";
import { Dialog, FormDialog } from "../ui/Dialog";
import { Check } from "../ui/fields";
import { Sentences } from "../ui/Sentences";
import { takeAllBack } from "./queue";

export function HandBackDialog({ session, onClose }: DialogProps & { session: Session }) {
  const { id } = session;
  const host = hostTitle(session.host);
  const [stop, setStop] = useState(false);
  const [refused, setRefused] = useState(false);
  const [done, setDone] = useState<Api["HandedBack"]>();
  const handBack = async () => {
    if (stop) await takeAllBack(id);
    try {
      setDone(await call("POST", `sessions/${id}/handback`, { stop }, { ...PATIENTLY, repeatable: true }));
    } catch (error) {
      // Only the hub knows of a command that runs in the background.
      if (hasCode(error, "conflict") && messageOf(error).includes("`--stop`")) setRefused(true);
      throw error;
    }
  };
  if (done) {
    return (
      <Dialog title={`Handed back to ${host}`} onClose={onClose}>
        <p>Run this in a terminal on {machine || "the hub's machine"}:</p>
        <div class="wrapped">
          <Code code={done.command} />
        </div>
        <p class="notice warning">
          <span>
            <HubText text={done.warning} />
          </span>
        </p>
        <Sentences texts={done.notes} />
      </Dialog>
    );
  }
  return (
    <FormDialog
      title={`Hand back to ${host}'s terminal`}
      action="Hand back"
      staysOpen
      onClose={onClose}
      onSubmit={handBack}
    >
      <p class="muted">
        bridge lets go of the conversation, and gives you the command that opens it in {host}. You can go on here
        afterwards.
      </p>
      <p class="notice warning">The gate does not go with it. There, only {host}'s own settings hold.</p>
      {(stop || refused || isBusy(sessions.value.get(id) ?? session)) && (
        <Check value={stop} onChange={setStop}>
          Stop its turn, workers and commands first. Queued messages return to the prompt box
        </Check>
      )}
    </FormDialog>
  );
}
