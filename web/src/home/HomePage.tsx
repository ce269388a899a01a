import { Away } from "../away/Away";
import { CardList, leftovers } from "../cards/CardList";
import { Proposals } from "../session/Proposals";
import { cards, sessions } from "../state/hub";
import { counted } from "../ui/format";
import { usePageTitle } from "../ui/hooks";
import { HostList } from "./HostList";
import { NewSession } from "./NewSession";
import { SessionList } from "./SessionList";

export function HomePage() {
  usePageTitle("");
  const open = cards.value;
  const firstRun = sessions.value.size === 0;
  return (
    <div class="scroller">
      <div class="page">
        {open.length + leftovers().length > 0 && (
          <section class="stack" aria-labelledby="needs-you">
            <h1 id="needs-you">
              Needs you{" "}
              {open.length > 0 && (
                <span class="badge" aria-label={counted(open.length, "card")}>
                  {open.length}
                </span>
              )}
            </h1>
            <CardList />
          </section>
        )}
        {/* It loads late, and above the cards it would move their buttons under the pointer. */}
        <Away />
        <NewSession heading={firstRun ? "Start your first session" : "New session"} />
        <Proposals />
        {firstRun ? <HostList /> : <SessionList />}
      </div>
    </div>
  );
}
