/**
 * A page belongs to one machine from its load to its end: /machines/NAME/... to that one, and any other address to the
 * hub that serves the panel. Requests, links and stored values all take their machine from here, so the code of a page
 * need not know of machines and cannot mix two up. Going to another machine loads the panel anew.
 */

/** The hub that serves the panel. No other machine can have this name. */
export const LOCAL = "";

export const machineOf = (pathname: string) => /^\/machines\/([\w-]+)(?=\/|$)/.exec(pathname)?.[1] ?? LOCAL;

export const machine = machineOf(location.pathname);

export const isRemote = machine !== LOCAL;

/** It has a space, so no added machine can be called the same. */
export const machineTitle = (name: string) => name || "this machine";

export const rootOf = (name: string) => (name ? `/machines/${name}` : "");

/** Paths hold ids that a machine chose, and one with `..` in it must not lead to another machine. */
function below(root: string, path: string): string | undefined {
  const { pathname, search, hash } = new URL(location.origin + root + path);
  return pathname.startsWith(`${root}/`) ? pathname + search + hash : undefined;
}

export function apiPath(path: string, on = machine): string {
  const whole = below(on ? `/api${rootOf(on)}/api` : "/api", `/${path}`);
  if (!whole) throw new Error(`The panel refused an address that leads away from ${machineTitle(on)}.`);
  return whole;
}

/** The whole address of a machine's page, such as `/sessions/ID`. */
export function pageUrl(path: string, on = machine): string {
  const whole = below(rootOf(on), path);
  return location.origin + (whole && machineOf(whole.replace(/[?#].*/, "")) === on ? whole : `${rootOf(on)}/`);
}

/** For a link that may lead to another machine than the page's. */
export const linkOn = (on: string, path: string) => (on === machine ? path : pageUrl(path, on));
