import { computed, signal } from "@preact/signals";

export const MAX_PANES = 4;

const here = () => new URL(location.href);
export const address = signal(here());

export function go(path: string, { replace = false } = {}): void {
  history[replace ? "replaceState" : "pushState"](null, "", path);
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

export function followLinks(): void {
  addEventListener("popstate", () => (address.value = here()));
  addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    const plain = !(event.defaultPrevented || event.button || event.metaKey || event.ctrlKey || event.shiftKey);
    const href = link?.getAttribute("href");
    if (plain && href?.startsWith("/") && !link?.target) {
      event.preventDefault();
      go(href);
    }
  });
}
