import { GitFork, Pencil, Undo2 } from "lucide-preact";
import { hasEnded, sessions } from "../state/hub";
import type { Words } from "../state/items";
import { reportFailure } from "../state/toasts";
import { IconButton } from "../ui/basics";
import { openEdit, openFork, openRewind } from "./open";

export function MessageActions({ id, message }: { id: string; message: Words }) {
  const session = sessions.value.get(id);
  if (!session) return null;
  return (
    <div class="message-actions">
      {!hasEnded(session) && (
        <>
          <IconButton icon={Pencil} label="Edit and resend" onClick={() => openEdit(session, message)} />
          <IconButton
            icon={Undo2}
            label="Rewind to here"
            onClick={() => reportFailure(openRewind(id, { message: message.id }))}
          />
        </>
      )}
      {!session.worker && (
        <IconButton icon={GitFork} label="Fork from here" onClick={() => openFork(id, { message: message.id })} />
      )}
    </div>
  );
}
