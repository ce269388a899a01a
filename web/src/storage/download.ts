import { getBlob, withQuery } from "../api/client";

const ENDINGS = { markdown: "md", json: "json" };
const SAVING_MS = 60_000;

/** A plain link cannot send the token, so the file is fetched first. */
export async function save(path: string, name: string): Promise<void> {
  const href = URL.createObjectURL(await getBlob(path));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
}

export const download = (session: string, format: keyof typeof ENDINGS) =>
  save(withQuery(`sessions/${session}/export`, { format }), `bridge-${session}.${ENDINGS[format]}`);
