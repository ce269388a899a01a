import { signal } from "@preact/signals";

/** What is being searched for in a transcript. */
export const findText = signal<{ session: string; text: string } | null>(null);
export const findIn = (session: string) => (findText.value = { session, text: "" });
