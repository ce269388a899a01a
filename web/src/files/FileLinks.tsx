import { createContext, type ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { address, go, shownSessions } from "../state/router";
import { openFiles } from "./open";
import { wholePlace } from "./places";

/** The session whose files the paths in Markdown name. */
export const LinkedSession = createContext<string | null>(null);

/** Makes links of the paths in the Markdown inside it, and opens the file that the page's address names. */
export function FileLinks({ session, children }: { session: string; children: ComponentChildren }) {
  const named = shownSessions.value[0] === session ? address.value.searchParams.get("file") : null;
  useEffect(() => {
    const place = named && wholePlace(named);
    if (!place) return;
    const rest = new URL(address.peek());
    rest.searchParams.delete("file");
    go(rest.pathname + rest.search, { replace: true });
    openFiles(session, place);
  }, [session, named]);
  return <LinkedSession.Provider value={session}>{children}</LinkedSession.Provider>;
}
