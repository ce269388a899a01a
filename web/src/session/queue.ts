/** Taking queued messages back into the prompt box. */

import { call, getBlob, isUnreachable } from "../api/client";
import type { Api } from "../api/types";
import { change } from "../state/actions";
import { joined } from "../state/drafts";
import { say } from "../state/toasts";
import { follow } from "../state/transcripts";
import { counted } from "../ui/format";
import { draftOf } from "./drafts";

export async function takeBack(session: string, id: string, text: string, images: Api["Attachment"][]): Promise<void> {
  const blobs = await Promise.all(images.map((image) => getBlob(`sessions/${session}/images/${image.id}`)));
  const draft = draftOf(session);
  const restore = () => {
    draft.text.value = joined(draft.text.value, text);
    return draft.attach(blobs.map((blob) => new File([blob], "The image", { type: blob.type })));
  };
  try {
    await call("DELETE", `sessions/${session}/messages/${id}`);
  } catch (error) {
    if (isUnreachable(error)) await restore(); // the hub may have dropped it all the same
    throw error;
  }
  await restore();
}

/** Archiving drops the queue, so its messages go back into the prompt box first. */
export async function archive(session: string): Promise<void> {
  const queued = [...follow(session).transcript.queued];
  for (const [id, { text, images }] of queued) await takeBack(session, id, text, images);
  await change(session, { archived: true });
  if (queued.length) say(`Archived. Its prompt box keeps ${counted(queued.length, "queued message")}, unsent.`);
}
