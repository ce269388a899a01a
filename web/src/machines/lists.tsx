/** Other machines' sessions, in the sidebar and on Home. */

import type { ComponentChildren } from "preact";
import { Found } from "../home/SessionList";
import { isBusy, titleOf } from "../state/hub";
import { LOCAL, machine, machineTitle, pageUrl } from "../state/machine";
import { MAX_OTHER_CARDS, others, ShownMachine, type OtherMachine } from "../state/others";
import { sessionPath } from "../state/router";
import { Empty, Page, Status } from "../ui/basics";
import { MachineIcon, MachineTag } from "../ui/MachineTag";
import { LinkDown, linkTo } from "./LinkState";
import { OtherCard } from "./OtherCard";
import { links, shownOf } from "./watch";

const MAX_LISTED = 4;
const MAX_LISTED_IF_BUSY = 12;

const newestOf = ({ sessions }: OtherMachine) => [...sessions.values()].sort((a, b) => b.updated_at - a.updated_at);

function MachineGroup({ name, children }: { name: string; children: ComponentChildren }) {
  const state = linkTo(name)?.state ?? "up";
  return (
    <div class="machine-group" role="group" aria-label={machineTitle(name)}>
      <a class="link machine-name" href={pageUrl("/", name)}>
        <MachineIcon name={name} />
        <span class="cut grow">{machineTitle(name)}</span>
        {state !== "up" && <span class={state === "down" ? "tag bad" : "tag"}>{state}</span>}
      </a>
      {children}
    </div>
  );
}

function Recent({ other }: { other: OtherMachine }) {
  const recent = newestOf(other)
    .filter((session) => !session.archived && !session.parent)
    .filter((session, index) => index < MAX_LISTED || isBusy(session))
    .slice(0, MAX_LISTED_IF_BUSY)
    .sort((a, b) => b.created_at - a.created_at);
  return (
    <ShownMachine.Provider value={other}>
      {recent.map((session) => (
        <a key={session.id} class="link" href={pageUrl(sessionPath(session.id), other.name)}>
          <Status session={session} dotOnly />
          <span class="cut">{titleOf(session)}</span>
        </a>
      ))}
    </ShownMachine.Provider>
  );
}

/** The machines keep their order on every page. `children` are the sessions of the page's own. */
export function SidebarMachines({ children }: { children?: ComponentChildren }) {
  if (!links.value?.length) return <>{children}</>;
  return (
    <>
      {[LOCAL, ...links.value.map(({ name }) => name)].map((name) => {
        const other = others.value.find((each) => each.name === name);
        return (
          <MachineGroup key={name} name={name}>
            {other ? <Recent other={other} /> : name === machine && children}
          </MachineGroup>
        );
      })}
    </>
  );
}

export function OtherSessions({ other, text, archived }: { other: OtherMachine; text: string; archived: boolean }) {
  return (
    <section class="stack" aria-label={`Sessions on ${machineTitle(other.name)}`}>
      <div class="stack tight">
        <h2 class="row">
          <MachineTag name={other.name} />
          <span class="grow" />
          <a class="small" href={pageUrl("/", other.name)}>
            Start a session<span class="unseen"> on {machineTitle(other.name)}</span>
          </a>
        </h2>
        <LinkDown link={linkTo(other.name)} />
      </div>
      <ShownMachine.Provider value={other}>
        <Found sessions={newestOf(other)} text={text} archived={archived} />
      </ShownMachine.Provider>
    </section>
  );
}

/** For a page that is opened while its machine cannot be reached. */
export function LastKnown() {
  const link = linkTo(machine);
  if (!links.value) return null;
  if (!link) {
    return (
      <Page title="Not found">
        <Empty>
          There is no machine {machine}. <a href={pageUrl("/settings", LOCAL)}>See the machines</a>
        </Empty>
      </Page>
    );
  }
  if (link.state !== "down") return null;
  const known = shownOf(link);
  return (
    <Page
      title={`${machine} cannot be reached`}
      lead="This was last known of it. Your page opens once the link is back."
    >
      {known.cards.slice(0, MAX_OTHER_CARDS).map((card) => (
        <OtherCard key={card.id} other={known} card={card} />
      ))}
      <ShownMachine.Provider value={known}>
        <Found sessions={newestOf(known)} text="" archived={false} />
      </ShownMachine.Provider>
    </Page>
  );
}
