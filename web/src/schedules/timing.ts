/** A schedule's timing as the form holds it. The usual ones need no knowledge of cron. */

import type { Api } from "../api/types";

export type Repeat = "once" | "daily" | "weekdays" | "weekly" | "cron";

export interface TypedTiming {
  repeat: Repeat;
  /** As a `datetime-local` field has it, in `timezone`. */
  at: string;
  time: string;
  weekday: string;
  cron: string;
  timezone: string;
}

export const ownZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

const wallTime = (time: string, timeZone: string) =>
  new Date(time).toLocaleString("sv", { timeZone }).replace(" ", "T").slice(0, 16);

export function typedTiming({ at, cron, timezone }: Api["ScheduleTiming"] = {}): TypedTiming {
  const zone = timezone ?? ownZone();
  const usual = { repeat: "daily", at: "", time: "02:00", weekday: "1", cron: cron ?? "", timezone: zone } as const;
  if (at) return { ...usual, repeat: "once", at: isKnownZone(zone) ? wallTime(at, zone) : at.slice(0, 16) };
  if (!cron) return usual;
  const [, minute = "", hour = "", days] = /^(\d\d?) (\d\d?) \* \* (\*|1-5|[0-6])$/.exec(cron) ?? [];
  if (!days) return { ...usual, repeat: "cron" };
  const time = `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}`;
  if (days === "*" || days === "1-5") return { ...usual, time, repeat: days === "*" ? "daily" : "weekdays" };
  return { ...usual, time, repeat: "weekly", weekday: days };
}

/** Null while the field that it needs is empty. */
export function timingFrom({
  repeat,
  at,
  time,
  weekday,
  cron,
  timezone: zone,
}: TypedTiming): Api["ScheduleTiming"] | null {
  const timezone = zone.trim() || ownZone();
  if (repeat === "once") return at ? { at, timezone } : null;
  if (repeat === "cron") return cron.trim() ? { cron: cron.trim(), timezone } : null;
  if (!time) return null;
  const [hour, minute] = time.split(":").map(Number);
  return { cron: `${minute} ${hour} * * ${{ daily: "*", weekdays: "1-5", weekly: weekday }[repeat]}`, timezone };
}

/** The hub's list of zones and the browser's can differ. */
function isKnownZone(timeZone: string): boolean {
  try {
    return !!new Intl.DateTimeFormat("en", { timeZone });
  } catch {
    return false;
  }
}

/** It names the zone's offset, so a change of the clocks shows. */
export const inZone = (time: number, zone: string) =>
  new Date(time * 1000).toLocaleString(undefined, {
    ...(isKnownZone(zone) && { timeZone: zone }),
    ...(new Date(time * 1000).getFullYear() !== new Date().getFullYear() && { year: "numeric" }),
    weekday: "short",
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
    timeZoneName: "short",
  });

export const hoursOf = (seconds: number) => String(Math.max(0.001, Number((seconds / 3600).toFixed(3))));

/** In the largest unit that gives a whole number. */
export function timeoutText(seconds: number): string {
  if (seconds % 3600 === 0) return `${seconds / 3600} h`;
  return seconds % 60 === 0 ? `${seconds / 60} min` : `${seconds} s`;
}
