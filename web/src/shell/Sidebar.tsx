import { computed } from "@preact/signals";
import { Bell, Plus, Search } from "lucide-preact";
import type { Session } from "../api/types";
import { notificationPermission, wantNotifications } from "../state/attention";
import { cards, isBusy, newestFirst, projectOf, titleOf } from "../state/hub";
import { address, sessionPath, shownSessions } from "../state/router";
import { IconButton, Status } from "../ui/basics";
import { groupBy, lastName } from "../ui/format";
import { PAGES } from "./pages";
import { openPalette, PALETTE_KEYS, startNew } from "./shortcuts";

const MAX_LISTED = 30;

/** The recent ones, in an order that does not shift as they work. */
const groups = computed(() => {
  const recent = newestFirst.value
    .filter((session) => !session.archived && !session.parent)
    .filter((session, index) => index < MAX_LISTED || isBusy(session));
  const byAge = recent.toSorted((a, b) => b.created_at - a.created_at);
  return groupBy(byAge, projectOf).toSorted(([a], [b]) => lastName(a).localeCompare(lastName(b)));
});

export const listed = computed<Session[]>(() => groups.value.flatMap(([, members]) => members));

export const Brand = () => (
  <a class="brand" href="/">
    <img src="/icon.svg" alt="" /> bridge
  </a>
);

export function Sidebar() {
  const here = address.value.pathname;
  return (
    <nav class="sidebar" aria-label="Main">
      <div class="row top">
        <Brand />
        <IconButton icon={Search} label={`Commands (${PALETTE_KEYS})`} onClick={openPalette} />
        <IconButton icon={Plus} label="New session" onClick={startNew} />
      </div>
      <div>
        {PAGES.map(({ path, title, icon: Icon }) => (
          <a key={path} class="link" href={path} aria-current={path === here ? "page" : undefined}>
            <Icon />
            <span class="grow">{title}</span>
            {path === "/" && cards.value.length > 0 && <span class="badge">{cards.value.length}</span>}
          </a>
        ))}
      </div>
      {groups.value.map(([project, members]) => (
        <div key={project} role="group" aria-label={lastName(project)}>
          <p class="group cut">{lastName(project)}</p>
          {members.map((session) => (
            <a
              key={session.id}
              class="link"
              href={sessionPath(session.id)}
              aria-current={shownSessions.value.includes(session.id) ? "page" : undefined}
            >
              <Status session={session} dotOnly />
              <span class="cut">{titleOf(session)}</span>
            </a>
          ))}
        </div>
      ))}
      {notificationPermission.value === "default" && (
        <button class="quiet offer" onClick={() => wantNotifications(true)}>
          <Bell /> Turn on notifications
        </button>
      )}
    </nav>
  );
}
