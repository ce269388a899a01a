/** Slash commands. The panel takes some itself, so that the person sees what they will do first. */

import { get } from "../api/client";
import type { Session } from "../api/types";
import { openFork, openRewind, openUndo } from "../history/open";
import { isScope } from "../history/scopes";
import { focusWork } from "../shell/focus";
import { keep } from "../state/hub";
import { replacePane } from "../state/router";
import { draftOf, type Draft } from "./drafts";

/** Sends what is in a session's prompt box. A session that it begins, as `/new` does, takes this one's pane. */
export async function sendDraft(id: string, steer = false): Promise<void> {
  const begun = await draftOf(id).sendTo(id, steer);
  if (!begun) return;
  // The message has gone, so this must not fail it. The stream brings the session too.
  await get<Session>(`sessions/${begun}`).then(keep, () => undefined);
  await draftOf(id).handTo(draftOf(begun));
  replacePane(id, begun);
  requestAnimationFrame(focusWork);
}

/** Tells whether the draft was one that opens a dialog. */
export async function openSlashDialog({ id, rewound }: Session, draft: Draft): Promise<boolean> {
  const [, name, rest = ""] = /^\/(undo|redo|fork)(?:\s+(.*))?$/is.exec(draft.text.value.trim()) ?? [];
  if (!name) return false;
  const [command, scope] = [name.toLowerCase(), rest.toLowerCase() || "both"];
  if (command === "fork") openFork(id, { text: rest });
  else if (command === "undo" && isScope(scope)) await openRewind(id, { scope });
  else if (rest)
    return false; // the hub's refusal says what can be typed
  else if (rewound !== null) openUndo(id, rewound);
  else throw new Error("No rewind has come since the last turn. To undo an earlier one, choose Undo beside it.");
  draft.type("");
  return true;
}
