/** The slash commands that the panel takes itself, so that the person sees what they will do first. */

import type { Session } from "../api/types";
import { openFork, openRewind, openUndo } from "../history/open";
import { isScope } from "../history/scopes";
import type { Draft } from "./drafts";

/** Tells whether the draft was one of them. */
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
