import { useState } from "preact/hooks";
import { call, hasCode, PATIENTLY } from "../api/client";
import type { Api, Session } from "../api/types";
import { Subject } from "../changes/parts";
import type { DialogProps } from "../shell/dialogs";
import { keep } from "../state/hub";
import { say } from "../state/toasts";
import { FormDialog } from "../ui/Dialog";
import { Check } from "../ui/fields";

export function ClearUpDialog({ session, onClose }: DialogProps & { session: Session }) {
  const [deleteBranch, setDeleteBranch] = useState(true);
  const [holdsWork, setHoldsWork] = useState(false);
  const [force, setForce] = useState(false);
  const clear = async () => {
    const body: Api["ClearUp"] = { delete_branch: deleteBranch, force };
    try {
      const cleared = keep(await call<Session>("POST", `sessions/${session.id}/pull/clear`, body, PATIENTLY));
      say(cleared.worktree?.outcome ?? "Cleared up.");
    } catch (error) {
      if (hasCode(error, "would_lose_work")) setHoldsWork(true);
      throw error;
    }
  };
  return (
    <FormDialog danger title="Clear up" action="Clear up" onClose={onClose} onSubmit={clear}>
      <Subject session={session} />
      <p>
        {session.worktree && "The worktree and its branch are removed. "}The session is archived. Your own files are not
        touched.
      </p>
      <Check value={deleteBranch} onChange={setDeleteBranch}>
        Delete the branch on the remote too, unless it has moved since the merge
      </Check>
      {holdsWork && (
        <Check value={force} onChange={setForce}>
          Force: set aside the work that the pull request lacks
        </Check>
      )}
    </FormDialog>
  );
}
