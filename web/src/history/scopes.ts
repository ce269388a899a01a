/** What a rewind can take back. */
export const SCOPES = {
  both: "Files and conversation",
  files: "Files only",
  conversation: "Conversation only",
};
export type Scope = keyof typeof SCOPES;

export const isScope = (word: string): word is Scope => Object.hasOwn(SCOPES, word);
