import { openAside } from "../state/aside";
import { lazy } from "../ui/lazy";

const PreviewPane = lazy(async () => (await import("./PreviewPane")).PreviewPane);

/** Without a port it shows the session's first server, or waits for one. */
export function openPreview(session: string, port?: number, path = "/"): void {
  const wanted = { port, path };
  openAside(session, { title: "Preview", draw: () => <PreviewPane session={session} wanted={wanted} /> });
}

/** The port and path of a link to this machine. Followed as it is, it would run the agent's code uncontained. */
export function localTarget(href: string): { port: number; path: string } | null {
  const url = URL.canParse(href) ? new URL(href) : null;
  if (url?.protocol !== "http:" || !/^((.+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/.test(url.hostname)) {
    return null;
  }
  return { port: Number(url.port || 80), path: url.pathname + url.search + url.hash };
}

/** A handler for the clicks in a session's pane, which sends links to this machine to the preview. */
export const previewingLinks = (session: string) => (event: MouseEvent) => {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const isOfPanel = link?.origin === location.origin || link?.closest(".preview");
  const target = link && !isOfPanel && event.button < 2 && localTarget(link.href);
  if (!target) return;
  event.preventDefault();
  openPreview(session, target.port, target.path);
};
