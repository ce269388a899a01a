/** The sessions in the sidebar, through which the shortcuts step too. */

import { computed } from "@preact/signals";
import type { Session } from "../api/types";
import { isBusy, newestFirst, projectOf } from "../state/hub";
import { groupBy, lastName } from "../ui/format";

const MAX_LISTED = 30;

/** The recent ones, in an order that does not shift as they work. */
export const groups = computed(() => {
  const recent = newestFirst.value
    .filter((session) => !session.archived && !session.parent)
    .filter((session, index) => index < MAX_LISTED || isBusy(session));
  const byAge = recent.toSorted((a, b) => b.created_at - a.created_at);
  return groupBy(byAge, projectOf).toSorted(([a], [b]) => lastName(a).localeCompare(lastName(b)));
});

export const listed = computed<Session[]>(() => groups.value.flatMap(([, members]) => members));
