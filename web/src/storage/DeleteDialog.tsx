import { useState } from "preact/hooks";
import { call, hasCode, isUnreachable, PATIENTLY } from "../api/client";
import type { Api, Session } from "../api/types";
import { Subject } from "../changes/parts";
import { draftOf } from "../session/drafts";
import type { DialogProps } from "../shell/dialogs";
import { focusWork } from "../shell/focus";
import { forget, sessions, titleOf } from "../state/hub";
import { closePanes, shownSessions } from "../state/router";
import { say } from "../state/toasts";
import { Problem } from "../ui/basics";
import { FormDialog } from "../ui/Dialog";
import { Check } from "../ui/fields";
import { size } from "../ui/format";
import { useLoaded, useTask } from "../ui/hooks";
import { Sentences } from "../ui/Sentences";
import { download } from "./download";

export function DeleteDialog({ session, onClose }: DialogProps & { session: Session }) {
  const { id } = session;
  const { data, problem, loading, reload } = useLoaded<Api["DeletePreview"]>(`sessions/${id}/deletion`);
  const [force, setForce] = useState(false);
  const exporting = useTask();
  const remove = async () => {
    const done = await call<Api["Deleted"]>("DELETE", `sessions/${id}`, { force }, PATIENTLY).catch(
      (error: unknown) => {
        // The reply to an earlier try was lost, or it was deleted elsewhere meanwhile.
        if (hasCode(error, "not_found")) return { sessions: data?.sessions ?? [id], notes: [] };
        if (!isUnreachable(error)) reload();
        throw error;
      },
    );
    requestAnimationFrame(focusWork); // the button that opened the dialog goes with its session
    if (shownSessions.value.some((each) => done.sessions.includes(each))) closePanes(...done.sessions);
    for (const each of done.sessions) {
      forget(each);
      draftOf(each).clear();
    }
    // A note can say where work was set aside, so it stays until it is dismissed.
    say(["Deleted.", ...done.notes].join(" "), false, done.notes.length > 0);
  };
  const others = data?.sessions.filter((each) => each !== id).map((each) => titleOf(sessions.value.get(each)));
  const blocked = !data || loading || !!data.blocker || (data.unmerged.length > 0 && !force);
  return (
    <FormDialog danger title="Delete the session" action="Delete" blocked={blocked} onClose={onClose} onSubmit={remove}>
      <Subject session={session} />
      <p>
        Its conversation, decisions, images and checkpoints are deleted for good{data && ` (${size(data.bytes)})`}, so
        its turns can no longer be rewound. The project's own files are not touched.{" "}
        <button type="button" class="inline" onClick={() => exporting.run(() => download(id, "markdown"))}>
          Export it first
        </button>
      </p>
      <Sentences heading="Deleted with it" texts={others ?? []} />
      <Sentences class="notice warning" texts={data?.unmerged ?? []} />
      {!!data?.unmerged.length && !data.blocker && (
        <Check value={force} onChange={setForce}>
          Force: stop it, set its unmerged work aside, and delete it
        </Check>
      )}
      <Problem text={problem ?? data?.blocker ?? exporting.problem} />
    </FormDialog>
  );
}
