import { Away } from "../away/Away";
import { CardList, hasLeftovers } from "../cards/CardList";
import { Proposals } from "../session/Proposals";
import { sessions } from "../state/hub";
import { isRemote, machine } from "../state/machine";
import { openCardCount, others } from "../state/others";
import { counted } from "../ui/format";
import { usePageTitle } from "../ui/hooks";
import { HostList } from "./HostList";
import { NewSession } from "./NewSession";
import { SessionList } from "./SessionList";

export function HomePage() {
  usePageTitle("");
  const open = openCardCount.value;
  const firstRun = sessions.value.size === 0;
  return (
    <div class="scroller">
      <div class="page">
        {(open > 0 || hasLeftovers()) && (
          <section class="stack" aria-labelledby="needs-you">
            <h1 id="needs-you">
              Needs you{" "}
              {open > 0 && (
                <span class="badge" aria-label={counted(open, "card")}>
                  {open}
                </span>
              )}
            </h1>
            <CardList />
          </section>
        )}
        {/* It loads late, and above the cards it would move their buttons under the pointer. */}
        {!isRemote && <Away />}
        <NewSession
          heading={isRemote ? `New session on ${machine}` : firstRun ? "Start your first session" : "New session"}
        />
        <Proposals />
        {(!firstRun || others.value.length > 0) && <SessionList />}
        {firstRun && <HostList />}
      </div>
    </div>
  );
}
