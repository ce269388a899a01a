/** Opens the dialogs that go back in a session. */

import type { Session } from "../api/types";
import { openDialog } from "../shell/dialogs";
import { draft, joined } from "../state/drafts";
import { sessions } from "../state/hub";
import { isAsked, type Words } from "../state/items";
import { loadedTranscript } from "../state/transcripts";
import { lazy } from "../ui/lazy";
import type { Scope } from "./scopes";

const RewindDialog = lazy(async () => (await import("./RewindDialog")).RewindDialog);
const EditDialog = lazy(async () => (await import("./RewindDialog")).EditDialog);
const UndoDialog = lazy(async () => (await import("./RewindDialog")).UndoDialog);
const UnmergeDialog = lazy(async () => (await import("./RewindDialog")).UnmergeDialog);
const ForkDialog = lazy(async () => (await import("./ForkDialog")).ForkDialog);

/** With no `message`, it begins at the last. */
export async function openRewind(
  id: string,
  { message, scope = "both" }: { message?: string; scope?: Scope } = {},
): Promise<void> {
  const messages = (await loadedTranscript(id)).items.filter(isAsked);
  const first = messages.findLast((each) => each.id === (message ?? each.id));
  if (!first) throw new Error("There is no turn to undo.");
  openDialog((props) => <RewindDialog id={id} messages={messages} start={{ message: first, scope }} {...props} />);
}

export const openEdit = (session: Session, message: Words) =>
  openDialog((props) => <EditDialog session={session} message={message} {...props} />);

export const openUndo = (id: string, rewind: number) =>
  openDialog((props) => <UndoDialog id={id} rewind={rewind} {...props} />);

export const openUnmerge = (id: string) => openDialog((props) => <UnmergeDialog id={id} {...props} />);

/** With no `message`, it forks at the end. `text` is a first message. */
export function openFork(id: string, { message = "", text = "" } = {}): void {
  const session = sessions.peek().get(id);
  const first = draft<string | null>(`fork.${id}`, null);
  if (text) first.value = joined(first.value ?? "", text);
  if (session) openDialog((props) => <ForkDialog session={session} at={message} {...props} />);
}
