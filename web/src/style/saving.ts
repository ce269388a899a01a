import { call } from "../api/client";
import type { Api } from "../api/types";
import { noteUse } from "../state/hub";
import { refreshProposals } from "../state/proposals";

export type Guide = Api["StyleGuide"];

export interface GuideProps {
  guide: Guide;
  reload: () => void;
}

/** Sends a change, and loads the guide again whatever comes of it: a refusal may mean that it is another by now. */
export async function send(method: string, path: string, body: object, reload: () => void): Promise<void> {
  await call(method, `style-guide${path}`, body).finally(reload);
  noteUse("style");
  void refreshProposals();
}

/** What ties a change to the guide that is on show. */
export const seen = ({ project, digest }: Guide) => ({ project, digest });

/** The merge patch that puts `value` at a token's name. */
export const patchAt = (name: string, value: unknown) =>
  name.split(".").reduceRight((inner, key) => ({ [key]: inner }), value);

/** JSON if it is that, as a composite value is, and otherwise CSS or an alias. */
export function typedValue(text: string): unknown {
  try {
    return JSON.parse(text) ?? text;
  } catch {
    return text.trim();
  }
}

/** A token's value as the person would type it. */
export function textOf(guide: Guide, token: Api["StyleToken"]): string {
  const node = token.name.split(".").reduce((group, key) => group?.[key] as Guide["guide"], guide.guide);
  const value = node?.$value ?? node;
  if (typeof value === "string") return value;
  const isCss = ["color", "dimension", "duration", "number", "fontWeight", "fontFamily"].includes(token.type);
  return isCss ? token.value : JSON.stringify(value ?? "");
}
