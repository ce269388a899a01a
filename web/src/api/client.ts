import { stored } from "../state/stored";
import type { Api } from "./types";

/** Not a cookie, which the browser would also send to every other server on this machine. */
export const token = stored("token", "");

const UNREACHABLE = "unreachable";
const PATIENCE_MS = 120_000;

export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export const hasCode = (error: unknown, ...codes: string[]) => error instanceof ApiError && codes.includes(error.code);
export const isUnreachable = (error: unknown) => hasCode(error, UNREACHABLE);
export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

async function request(method: string, path: string, body?: object, patience = PATIENCE_MS): Promise<Response> {
  const response = await fetch(`/api/${path}`, {
    method,
    headers: { Authorization: `Bearer ${token.peek()}` },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(patience),
  }).catch(() => null);
  if (response?.ok) return response;
  // A proxy in front of a hub that is down answers with a page of its own.
  const failure = (await response?.json().catch(() => null)) as Api["Failure"] | null | undefined;
  if (!failure?.error) throw new ApiError(UNREACHABLE, "The hub cannot be reached.");
  throw new ApiError(failure.error.code, failure.error.message);
}

export async function call<Answer>(method: string, path: string, body?: object, patience?: number): Promise<Answer> {
  return (await request(method, path, body, patience)).json() as Promise<Answer>;
}

export const get = <Answer>(path: string) => call<Answer>("GET", path);
export const getBlob = async (path: string) => (await request("GET", path)).blob();

export function withQuery(path: string, query: Record<string, string | number | null | undefined>): string {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : path;
}
