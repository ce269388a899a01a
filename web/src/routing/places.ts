/** Where a route or a pin sends work. */

import type { Api, Effort } from "../api/types";

/** With no `host`, the session does the work itself. The others are empty for their defaults. */
export interface Place {
  host: string;
  model: string;
  effort: Effort | "";
}

export const ITSELF: Place = { host: "", model: "", effort: "" };

interface Sent {
  direct?: boolean | null;
  host?: string | null;
  model?: string | null;
  effort?: Effort | "" | null;
}

export const placeIn = ({ direct, host, model, effort }: Sent): Place =>
  direct ? ITSELF : { host: host ?? "", model: model ?? "", effort: effort ?? "" };

export const placeOf = (route: Api["Route"]) => placeIn({ ...route, host: route.hosts[0] });

export const shownPlace = (route: Api["Route"], change: Api["RouteChange"]) =>
  change.direct === undefined ? placeOf(route) : placeIn(change);

/** A changed route is sent whole, so that a change of class moves nothing else unseen. */
export function answerTo(
  route: Api["Route"],
  { taskClass, place, pin }: { taskClass: string; place: Place; pin: boolean },
): Api["RouteChange"] {
  const pinned = pin ? { pin } : {};
  const { host, model, effort } = placeOf(route);
  if (taskClass === route.task_class && place.host === host && place.model === model && place.effort === effort)
    return pinned;
  return { ...pinned, class: taskClass, ...(place.host ? { direct: false, ...place } : { direct: true }) };
}

export const pinFor = ({ host, model, effort }: Place): Api["Pin"] =>
  host ? { host, model: model || null, effort: effort || null } : { direct: true };
