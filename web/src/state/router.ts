import { computed, signal } from "@preact/signals";
import { options } from "preact";
import { isRemote, machine, machineOf, pageUrl, rootOf } from "./machine";

export const MAX_PANES = 4;

function here(): URL {
  const url = new URL(location.href);
  url.pathname = url.pathname.slice(rootOf(machine).length);
  return url;
}

/** Its path is without the part that names the machine, as are those that `go` and links take. */
export const address = signal(here());

export const go = (path: string, { replace = false } = {}) => visit(pageUrl(path), replace);

/** Takes a whole address, which may be another machine's. */
export function visit(url: string, replace = false): void {
  if (machineOf(new URL(url).pathname) !== machine) return location.assign(url);
  history[replace ? "replaceState" : "pushState"](null, "", url);
  address.value = here();
}

export const sessionPath = (first: string, ...beside: string[]) =>
  `/sessions/${first}${beside.length ? `?with=${beside.join(",")}` : ""}`;

export const changesPath = (session: string) => `/sessions/${session}/changes`;

export const pullPath = (session: string) => `/sessions/${session}/pull`;

/** The sessions that the page shows, from left to right. */
export const shownSessions = computed(() => {
  const first = /^\/sessions\/([\w-]+)/.exec(address.value.pathname)?.[1];
  const beside = address.value.searchParams.get("with")?.match(/[\w-]+/g) ?? [];
  return first ? [...new Set([first, ...beside])].slice(0, MAX_PANES) : [];
});

export function closePanes(...ids: string[]): void {
  const [first, ...rest] = shownSessions.value.filter((other) => !ids.includes(other));
  go(first ? sessionPath(first, ...rest) : "/");
}

export const lastFocusedSession = signal<string | null>(null);

/** Does nothing if the person has left that session meanwhile. */
export function replacePane(old: string, next: string): void {
  const [first, ...rest] = shownSessions.value.map((id) => (id === old ? next : id));
  if (!first || !shownSessions.value.includes(old)) return;
  lastFocusedSession.value = next;
  go(sessionPath(first, ...rest));
}

/** The one that shortcuts act on. */
export const activeSession = computed(
  () => shownSessions.value.find((id) => id === lastFocusedSession.value) ?? shownSessions.value[0],
);

/** Every link to a path gets the machine as it is drawn, so it holds when it is copied or opened in a new tab too. */
function keepLinksOnMachine(): void {
  const next = options.vnode?.bind(options);
  options.vnode = (node) => {
    const props = node.props as { href?: string };
    if (node.type === "a" && props.href?.startsWith("/")) props.href = pageUrl(props.href);
    next?.(node);
  };
}

export function followLinks(): void {
  if (isRemote) keepLinksOnMachine();
  addEventListener("popstate", () => (address.value = here()));
  addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    const plain = !(event.defaultPrevented || event.button || event.metaKey || event.ctrlKey || event.shiftKey);
    const href = link?.getAttribute("href") ?? "";
    if (plain && link && !link.target && (href.startsWith("/") || href.startsWith(`${location.origin}/`))) {
      event.preventDefault();
      visit(link.href);
    }
  });
}
