import { useEffect } from "preact/hooks";
import { CheckFold, SetupNotice } from "../checks/Runs";
import { FileLinks } from "../files/FileLinks";
import { Continue } from "../pauses/Continue";
import { Paused } from "../pauses/Paused";
import { previewingLinks } from "../preview/open";
import { Processes } from "../processes/Processes";
import { asideOf } from "../state/aside";
import { hasEnded, sessions, titleOf } from "../state/hub";
import { activeSession, address, closePanes, lastFocusedSession, shownSessions } from "../state/router";
import { follow } from "../state/transcripts";
import { Empty } from "../ui/basics";
import { usePageTitle } from "../ui/hooks";
import { Workers } from "../workers/WorkerTree";
import { findText } from "./find";
import { AsideFrame } from "./AsideFrame";
import { Composer } from "./Composer";
import { Conversation } from "./Conversation";
import { Ending } from "./Ending";
import { Header } from "./Header";
import { Queue, Todos } from "./Pending";
import { Proposals } from "./Proposals";
import { ReleasedKeys } from "./ReleasedKeys";
import { Unsent } from "./Unsent";

export function SessionPage() {
  const shown = shownSessions.value;
  const [first = ""] = shown;
  const wanted = address.value.searchParams.get("find");
  usePageTitle(titleOf(sessions.value.get(first)));
  useEffect(() => void (findText.value = wanted ? { session: first, text: wanted } : null), [first, wanted]);
  return (
    <div class={`panes panes-${shown.length}`}>
      {shown.map((id) => (
        <Pane key={id} id={id} />
      ))}
    </div>
  );
}

function Pane({ id }: { id: string }) {
  const session = sessions.value.get(id);
  if (!session) return <NoSuchSession id={id} />;
  const followed = follow(id);
  const ended = hasEnded(session);
  const aside = asideOf(id);
  const activate = () => (lastFocusedSession.value = id);
  return (
    <section
      class={activeSession.value === id ? "pane active" : "pane"}
      aria-label={titleOf(session)}
      onFocusIn={activate}
      onPointerDown={activate}
      onClick={previewingLinks(id)}
      onAuxClick={previewingLinks(id)}
    >
      <Header session={session} />
      <FileLinks session={id}>
        <div class="split">
          <div class="talk">
            <Conversation session={session} followed={followed} />
            <div class="dock">
              <div class="upcoming">
                <ReleasedKeys session={session} />
                <SetupNotice session={session} />
                <Workers parent={id} />
                <Proposals session={id} />
                <CheckFold session={session} />
                <Processes session={session} />
                <Todos todos={session.todos} />
                <Queue session={id} transcript={followed.transcript} />
              </div>
              <Paused session={session} />
              <Continue session={session} />
              {ended && <Unsent session={id} />}
              {ended ? <Ending session={session} transcript={followed.transcript} /> : <Composer session={session} />}
            </div>
          </div>
          {aside && <AsideFrame key={aside.title} session={session} aside={aside} />}
        </div>
      </FileLinks>
    </section>
  );
}

export const NoSuchSession = ({ id }: { id: string }) => (
  <section class="pane">
    <Empty>
      There is no session {id}. It may have been deleted.{" "}
      {shownSessions.value.length > 1 ? (
        <button class="inline" onClick={() => closePanes(id)}>
          Close pane
        </button>
      ) : (
        <a href="/">See all sessions</a>
      )}
    </Empty>
    <div class="dock">
      <Unsent session={id} />
    </div>
  </section>
);
