/** What the person has typed and not sent. It is cleared only once the hub has stored it. */

import { effect, signal, type Signal } from "@preact/signals";
import { getBlob, IMAGE_TYPES, newKey, token } from "../api/client";
import type { Api } from "../api/types";
import { send } from "../state/actions";
import { draft, joined } from "../state/drafts";
import { sessions, successorOf } from "../state/hub";
import type { Words } from "../state/items";
import { stored } from "../state/stored";
import { say } from "../state/toasts";

const LARGEST_FILE = 20 << 20;
/** In base64, this and the text fit the largest request that the hub takes. */
const LARGEST_TOTAL = 23 << 20;
const MAX_FILES = 20;

export interface DraftFile {
  name: string;
  size: number;
  isImage: boolean;
  /** A data URL. */
  url: string;
}

export class Draft {
  readonly text: Signal<string>;
  /** They are too large for the browser's storage, so a reload loses them. */
  readonly files = signal<DraftFile[]>([]);
  /** To the last message, if that was a built-in command with more to say than a toast can hold. */
  readonly answer = signal<{ command: string; note: string; context: Api["ContextUse"] | null } | null>(null);
  /** Files are read in the order given, and a message waits for those that came before it. */
  private reading = Promise.resolve();
  readonly timesSent = signal(0);
  /** A send whose answer never came. The same key again lets the hub drop the repeat. */
  private readonly unconfirmed: Signal<{ key: string; text: string; files: string } | null>;

  constructor(name: string) {
    this.text = draft(name, "");
    this.unconfirmed = stored<Draft["unconfirmed"]["value"]>(`unconfirmed.${name}`, null);
  }

  get isEmpty(): boolean {
    return !this.text.value.trim() && !this.files.value.length;
  }

  /** The same words, typed anew in an emptied box, are a new message and no retry. */
  type(text: string): void {
    this.text.value = text;
    if (!text) this.unconfirmed.value = null;
  }

  /** Those that can be attached are, whatever becomes of the others. */
  attach(files: File[]): Promise<void> {
    return (this.reading = this.reading.then(async () => {
      const refusals: string[] = [];
      for (const file of files) {
        const read = this.refusalOf(file) ?? (await readFile(file));
        if (typeof read === "string") refusals.push(read);
        else this.files.value = [...this.files.value, read];
      }
      if (refusals.length) say([...new Set(refusals)].join(" "), true);
    }));
  }

  private refusalOf({ name, size }: File): string | undefined {
    const total = this.files.value.reduce((sum, file) => sum + file.size, size);
    if (size > LARGEST_FILE) return `${name} is larger than 20 MiB.`;
    if (this.files.value.length >= MAX_FILES) return `A message can have ${MAX_FILES} files.`;
    if (total > LARGEST_TOTAL) return `${name} does not fit: a message's files can have 23 MiB in all.`;
  }

  /** What is in the box already stays. */
  add(text: string, files: File[] = []): Promise<void> {
    this.text.value = joined(this.text.value, text);
    return this.attach(files);
  }

  clear(): void {
    this.type("");
    this.files.value = [];
  }

  async handTo(other: Draft): Promise<void> {
    await this.reading;
    other.text.value = joined(other.text.value, this.text.value);
    other.files.value = [...other.files.value, ...this.files.value];
    this.clear();
  }

  /** Gives the session that a command such as `/new` began, if any. */
  async sendTo(session: string, steer = false): Promise<string | null> {
    const text = this.text.value;
    await this.reading;
    const [sent, last] = [this.files.value, this.unconfirmed.value];
    const listed = sent.map(({ name, size }) => `${size} ${name}`).join("/");
    const key = last?.text === text && last.files === listed ? last.key : newKey();
    this.unconfirmed.value = { key, text, files: listed };
    // The data URL of an empty file can lack its comma.
    const files = sent.map(({ name, size, url }) => ({ name, data: size ? url.slice(url.lastIndexOf(",") + 1) : "" }));
    // The message's own key is stored with it, so it holds even if the hub dies before it replies.
    const accepted = await send(session, { text, key, steer, files }, { repeatable: true });
    const { note, context, session: begun } = accepted;
    this.unconfirmed.value = null;
    this.timesSent.value++;
    if (this.text.value.startsWith(text)) this.text.value = this.text.value.slice(text.length);
    this.files.value = this.files.value.filter((file) => !sent.includes(file));
    const long = note && !begun && (context || note.includes("\n"));
    this.answer.value = long ? { command: /\S*/.exec(text.trim())?.[0] ?? "", note, context } : null;
    if (note && !long) say(note);
    return begun;
  }
}

/** A stored message's images and files, to be attached again. */
export function filesOf(session: string, { images, files }: Pick<Words, "images" | "files">): Promise<File[]> {
  const fetched = async (path: string, name: string) => {
    const blob = await getBlob(`sessions/${session}/${path}`);
    return new File([blob], name, { type: blob.type });
  };
  return Promise.all([
    ...images.map(({ id, media_type }) => fetched(`images/${id}`, media_type.replace("/", "."))),
    ...files.map(({ id, name }) => fetched(`files/${id}`, name)),
  ]);
}

/** Gives a sentence if it cannot. */
function readFile(file: File): Promise<DraftFile | string> {
  const { name, size, type } = file;
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name, size, isImage: IMAGE_TYPES.includes(type), url: reader.result as string });
    reader.onerror = () => resolve(`${name} cannot be read. If it is a folder, name it with @ instead.`);
    reader.readAsDataURL(file);
  });
}

const drafts = new Map<string, Draft>();

export function draftOf(name: string): Draft {
  const draft = drafts.get(name) ?? new Draft(name);
  drafts.set(name, draft);
  return draft;
}

export const hasAttachedFiles = () => [...drafts.values()].some(({ files }) => files.peek().length);

// Files are not stored, so a move and signing out must be followed here.
effect(() => {
  void sessions.value;
  if (!token.value) for (const { files, answer } of drafts.values()) [files.value, answer.value] = [[], null];
  for (const [name, { files }] of drafts) {
    const next = successorOf(name);
    if (next && files.peek().length)
      [draftOf(next).files.value, files.value] = [[...draftOf(next).files.peek(), ...files.peek()], []];
  }
});
