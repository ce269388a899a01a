/** Taking queued messages back into the prompt box. */

import { call, isUnreachable } from "../api/client";
import { change } from "../state/actions";
import { isOwn, type Words } from "../state/items";
import { say } from "../state/toasts";
import { follow } from "../state/transcripts";
import { counted } from "../ui/format";
import { draftOf, filesOf } from "./drafts";

export async function takeBack(session: string, message: Words): Promise<void> {
  const drop = () => call("DELETE", `sessions/${session}/messages/${message.id}`);
  if (!isOwn(message)) return void (await drop());
  const files = await filesOf(session, message);
  const restore = () => draftOf(session).add(message.text, files);
  try {
    await drop();
  } catch (error) {
    if (isUnreachable(error)) await restore(); // the hub may have dropped it all the same
    throw error;
  }
  await restore();
}

/** For before an action that drops the queue. Gives the number of messages that returned. */
export async function takeAllBack(session: string): Promise<number> {
  const queued = [...follow(session).transcript.queued.values()].filter((message) => !message.resumes);
  for (const message of queued) await takeBack(session, message);
  return queued.filter(isOwn).length;
}

export async function archive(session: string): Promise<void> {
  const count = await takeAllBack(session);
  await change(session, { archived: true });
  if (count) say(`Archived. Its prompt box keeps ${counted(count, "queued message")}, unsent.`);
}
