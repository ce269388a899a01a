import { Bell, Plus, Search } from "lucide-preact";
import { Fragment } from "preact";
import { canPush, turnOnPush } from "../notify/device";
import { notificationPermission, wantNotifications } from "../state/attention";
import { titleOf } from "../state/hub";
import { isRemote, linkOn, LOCAL } from "../state/machine";
import { machineViews } from "../state/others";
import { address, sessionPath, shownSessions } from "../state/router";
import { reportFailure } from "../state/toasts";
import { IconButton, Status } from "../ui/basics";
import { lastName } from "../ui/format";
import { groups } from "./listed";
import { PageLinks } from "./PageLinks";
import { PAGES } from "./pages";
import { openPalette, PALETTE_KEYS, startNew } from "./shortcuts";

export const Brand = () => (
  <a class="brand" href={linkOn(LOCAL, "/")}>
    <img src="/icon.svg" alt="" /> bridge
  </a>
);

export function Sidebar() {
  const here = address.value.pathname;
  const views = machineViews.value;
  const Machines = views?.SidebarMachines ?? Fragment;
  return (
    <nav class="sidebar" aria-label="Main">
      <div class="row top">
        <Brand />
        <IconButton icon={Search} label={`Commands (${PALETTE_KEYS})`} onClick={openPalette} />
        <IconButton icon={Plus} label="New session" onClick={startNew} />
      </div>
      {isRemote && views && <views.MachineButton path={PAGES.some(({ path }) => path === here) ? here : "/"} />}
      <PageLinks />
      <Machines>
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
      </Machines>
      {notificationPermission.value === "default" && (
        <button class="quiet offer" onClick={turnOnNotifications}>
          <Bell /> Turn on notifications
        </button>
      )}
    </nav>
  );
}

function turnOnNotifications(): void {
  wantNotifications(true);
  // A phone puts the panel to sleep within moments, so there only push is of use.
  if (canPush() && matchMedia("(pointer: coarse)").matches) void reportFailure(turnOnPush());
}
