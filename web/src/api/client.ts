import { apiPath, LOCAL, machine } from "../state/machine";
import { stored } from "../state/stored";
import type { Api } from "./types";

/** Not a cookie, which the browser would also send to every other server on this machine. */
export const token = stored("token", "", LOCAL);

const UNREACHABLE = "unreachable";
/** After the first, nothing was sent. After the second, the request may have been carried out. */
export const LINK_FAULTS = ["link_down", "link_cut"];
const PATIENCE_MS = 120_000;
const KEPT_KEYS = 100;

export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

const unreachable = () => new ApiError(UNREACHABLE, "The hub cannot be reached.");
export const hasCode = (error: unknown, ...codes: string[]) => error instanceof ApiError && codes.includes(error.code);
export const isUnreachable = (error: unknown) => hasCode(error, UNREACHABLE, ...LINK_FAULTS);
export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** `crypto.randomUUID` is missing over plain HTTP. */
export const newKey = () =>
  [...crypto.getRandomValues(new Uint8Array(12))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

/** For work on files, which takes as long as the disk does. */
export const PATIENTLY = { patience: 60 * 60_000 };

export interface Options {
  patience?: number;
  /**
   * Doing it twice does no harm, whereas a replayed reply would hide a change in between, so it has no key.
   * This is the default for every method but POST.
   */
  repeatable?: boolean;
  /** The name that a retry shares with its first try, and with no later action. The default is the path. */
  action?: string;
  /** The machine to ask. The default is the page's own. */
  on?: string;
}

/** For what concerns this browser or the links, whichever machine the page is of. */
export const LOCALLY = { on: LOCAL };

async function request(method: string, path: string, body?: object, key?: string, options?: Options) {
  const { patience = PATIENCE_MS, on } = options ?? {};
  const response = await fetch(apiPath(path, on), {
    method,
    headers: {
      Authorization: `Bearer ${token.peek()}`,
      Prefer: "plain-errors",
      ...(key && { "Idempotency-Key": key }),
    },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(patience),
  }).catch(() => null);
  if (response?.ok) return response;
  // A proxy in front of a hub that is down answers with a page of its own.
  const failure = (await response?.json().catch(() => null)) as Api["Failure"] | null | undefined;
  if (!failure?.error) throw unreachable();
  throw new ApiError(failure.error.code, failure.error.message);
}

/** By action, the idempotency keys of those that have not been seen to succeed. */
const unanswered = (on: string) => stored<Record<string, string>>("unanswered", {}, on);

/**
 * An action keeps its key until it succeeds, through a reload too, so the hub carries it out once however often the
 * person tries. The hub ties a key to the path and the body, so a changed form is a new action.
 */
export async function call<Answer>(method: string, path: string, body?: object, options?: Options): Promise<Answer> {
  const { action = path, repeatable = method !== "POST", on = machine } = options ?? {};
  if (repeatable) return jsonOf<Answer>(await request(method, path, body, undefined, options));
  const key = unanswered(on).peek()[action] ?? newKey();
  setKey(on, action, key);
  try {
    const answer = await jsonOf<Answer>(await request(method, path, body, key, options));
    setKey(on, action, null);
    return answer;
  } catch (error) {
    if (hasCode(error, "interrupted")) setKey(on, action, null);
    throw error;
  }
}

function setKey(on: string, action: string, key: string | null): void {
  const others = Object.entries(unanswered(on).peek()).filter(([each]) => each !== action);
  unanswered(on).value = Object.fromEntries(key ? [...others.slice(-KEPT_KEYS), [action, key]] : others);
}

const jsonOf = <Answer>(response: Response) =>
  response.json().catch(() => Promise.reject(unreachable())) as Promise<Answer>;

export const get = <Answer>(path: string, options?: Options) => call<Answer>("GET", path, undefined, options);

export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** A blob opens at the panel's own origin, so it never has a type that a browser would run. */
export async function getBlob(path: string): Promise<Blob> {
  const blob = await (await request("GET", path)).blob();
  return IMAGE_TYPES.includes(blob.type) ? blob : blob.slice(0, blob.size, "application/octet-stream");
}

export const openSocket = (path: string, on = machine) =>
  new WebSocket(location.origin.replace("http", "ws") + apiPath(path, on), ["bridge", `token.${token.peek()}`]);

export function withQuery(path: string, query: Record<string, string | number | null | undefined>): string {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : path;
}
