import type { Api, Session } from "../api/types";
import { connection } from "../state/connection";
import { processesVersion } from "../state/processes";
import { Fold } from "../ui/Fold";
import { useLoaded } from "../ui/hooks";
import { lazy } from "../ui/lazy";

const ProcessList = lazy(async () => (await import("./ProcessList")).ProcessList);

/** Above a session's prompt box, for as long as its commands have left something running. */
export function Processes({ session }: { session: Session }) {
  const version = `${processesVersion(session.id)} ${connection.value === "lost"}`;
  const path = session.processes ? `sessions/${session.id}/processes` : null;
  const { data, reload } = useLoaded<Api["ProcessList"]>(path, version);
  const all = data?.processes ?? [];
  if (!all.length) return null;
  const summary = (
    <>
      <span class="tool">Background {all.length}</span>
      <span class="subject">{all.map(({ command }) => command).join(" · ")}</span>
    </>
  );
  return (
    <Fold class="docked" summary={summary}>
      <ProcessList session={session.id} all={all} onChange={reload} />
    </Fold>
  );
}
