/** The person's messages, which are the points to which a session can go back and at which it can fork. */

import { draftOf, filesOf } from "../session/drafts";
import { isAsked, isOwn, type Words } from "../state/items";
import { follow } from "../state/transcripts";
import { excerpt } from "../ui/format";

/** Those that still count, oldest first. */
export function messagesOf(session: string): Words[] {
  const { transcript } = follow(session);
  void transcript.revision.value;
  return transcript.items.filter(isAsked).filter((words) => !words.resumes);
}

export const quoted = ({ text, files }: Words) => (text.trim() ? `“${excerpt(text)}”` : (files[0]?.name ?? "an image"));

/** For a `Select`, newest first. */
export const messageOptions = (messages: Words[]) =>
  messages.map((each, index): [string, string] => [each.id, `Before ${index + 1}. ${quoted(each)}`]).reverse();

/** Puts a message of the session `from` into a prompt box, to be changed and sent again. */
export async function offerAgain(message: Words, from: string, into = from): Promise<void> {
  if (!isOwn(message)) return;
  await draftOf(into).add(message.text);
  await draftOf(into).attach(await filesOf(from, message));
}

/** The reverse, unless the person has changed what was offered. */
export function withdrawOffer({ text, images, files }: Words, session: string): void {
  const draft = draftOf(session);
  if (draft.text.value === text && draft.files.value.length === images.length + files.length) draft.clear();
}
