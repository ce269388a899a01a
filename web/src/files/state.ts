import { signal } from "@preact/signals";
import { withQuery } from "../api/client";
import { sessionPath } from "../state/router";
import { written, type Place } from "./places";

/** What one session's browser shows. It outlasts the pane, so that a look at the preview loses nothing. */
export class Browsing {
  readonly place = signal<(Place & { scroll: boolean }) | null>(null);
  readonly unfolded = signal<ReadonlySet<string>>(new Set());
  readonly query = signal("");
  readonly matchCase = signal(false);
  readonly wholeWord = signal(false);
  readonly within = signal("");

  constructor(readonly session: string) {}

  show(place: Place): void {
    const names = place.path.split("/");
    const above = names.slice(1).map((_, index) => names.slice(0, index + 1).join("/"));
    this.unfolded.value = new Set([...this.unfolded.peek(), ...above]);
    this.place.value = { ...place, scroll: true };
  }

  fold(path: string, open: boolean): void {
    const others = [...this.unfolded.peek()].filter((each) => each !== path);
    this.unfolded.value = new Set(open ? [...others, path] : others);
  }

  route(name: string, query: Record<string, string>): string {
    return withQuery(`sessions/${this.session}/${name}`, query);
  }
}

const known = new Map<string, Browsing>();

export function browsingOf(session: string): Browsing {
  if (!known.has(session)) known.set(session, new Browsing(session));
  return known.get(session) as Browsing;
}

export const placePath = (session: string, place: Place) => withQuery(sessionPath(session), { file: written(place) });
