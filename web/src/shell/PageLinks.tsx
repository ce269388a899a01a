/** The daily pages, and the rest in groups under More, so that the sessions below stay in view. */

import { ChevronRight } from "lucide-preact";
import { inUse } from "../state/hub";
import { LOCAL } from "../state/machine";
import { openCardCount } from "../state/others";
import { proposals } from "../state/proposals";
import { address } from "../state/router";
import { stored } from "../state/stored";
import { GROUPS, PAGES, type Listed } from "./pages";

const unfolded = stored("more-pages", false, LOCAL);

const isShown = ({ path }: Listed) => path === address.value.pathname;
const waitingOn = ({ path }: Listed) =>
  path === "/" ? openCardCount.value : path === "/style" ? proposals.value.length : 0;

function link(page: Listed) {
  const waiting = waitingOn(page);
  return (
    <a key={page.path} class="link" href={page.path} aria-current={isShown(page) ? "page" : undefined}>
      <page.icon />
      <span class="grow">{page.title}</span>
      {waiting > 0 && <span class="badge">{waiting}</span>}
    </a>
  );
}

export function PageLinks() {
  const pages = PAGES.filter((page) => !page.feature || isShown(page) || inUse.value.includes(page.feature));
  return (
    <div class="pages">
      {pages.filter((page) => !page.group).map(link)}
      <button class="link" aria-expanded={unfolded.value} onClick={() => (unfolded.value = !unfolded.value)}>
        <ChevronRight class="chevron" /> More
      </button>
      {unfolded.value
        ? GROUPS.map((group) => (
            <div key={group} role="group" aria-label={group}>
              <p class="group">{group}</p>
              {pages.filter((page) => page.group === group).map(link)}
            </div>
          ))
        : // Folding hides neither where you are nor what waits for you.
          pages.filter((page) => page.group && (isShown(page) || waitingOn(page))).map(link)}
    </div>
  );
}
