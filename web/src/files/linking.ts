/** Turning the paths in sanitised Markdown into links. Only the hub's answer decides where one leads. */

import { call } from "../api/client";
import type { Api } from "../api/types";
import { inEditor, linksOpenEditor } from "./editor";
import { openFiles } from "./open";
import { looksLikeFile, placesIn, wholePlace, written, type Place } from "./places";
import { placePath } from "./state";

type Found = Api["FoundFile"];

const MAX_ASKED = 200;
const MAX_IN_A_BLOCK = 400;
const gathering = new Map<string, { paths: Set<string>; answer: Promise<Map<string, Found>> }>();

/** The blocks that are drawn together share a request. */
async function locate(session: string, path: string): Promise<Found | undefined> {
  let batch = gathering.get(session);
  if (!batch || batch.paths.size >= MAX_ASKED) {
    const paths = new Set<string>();
    gathering.set(session, (batch = { paths, answer: askSoon(session, paths) }));
  }
  batch.paths.add(path);
  return (await batch.answer).get(path);
}

async function askSoon(session: string, paths: Set<string>): Promise<Map<string, Found>> {
  await new Promise((resolve) => setTimeout(resolve, 20));
  if (gathering.get(session)?.paths === paths) gathering.delete(session);
  const body = { paths: [...paths].map((path) => path.replace(/\p{Cs}/gu, "")) };
  return call<Api["FoundFiles"]>("POST", `sessions/${session}/tree/locate`, body, { repeatable: true }).then(
    ({ files }) => new Map(Object.entries(files)),
    () => new Map(), // The paths stay text.
  );
}

function aim(link: HTMLAnchorElement, session: string, named: Place, file: Found): HTMLAnchorElement {
  const place = { ...named, path: file.path };
  const outside = linksOpenEditor.peek() ? inEditor(file.absolute, place.line) : undefined;
  link.href = outside ?? placePath(session, place);
  link.title = written(place);
  link.onclick = (event) => {
    if (outside || event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    openFiles(session, place);
  };
  return link;
}

function decoded(target: string): string {
  try {
    return decodeURIComponent(target);
  } catch {
    return target;
  }
}

export async function linkFiles(block: HTMLElement, session: string, isWanted: () => boolean): Promise<void> {
  let room = MAX_IN_A_BLOCK;
  const find = async (place: Place | null) => (place && room-- > 0 ? locate(session, place.path) : undefined);
  const newLink = (place: Place, file: Found) => aim(document.createElement("a"), session, place, file);

  const given = [...block.querySelectorAll<HTMLAnchorElement>("a[data-file]")].map(async (link) => {
    const place = wholePlace(decoded(link.dataset.file ?? ""));
    const file = await find(place);
    // `[app.ts:95](src/app.ts)` has its line in its text alone.
    if (place && file && isWanted()) aim(link, session, { ...wholePlace(link.textContent), ...place }, file);
  });

  const texts: Text[] = [];
  for (const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT); walker.nextNode();) {
    if (!walker.currentNode.parentElement?.closest("a, pre")) texts.push(walker.currentNode as Text);
  }
  const bare = texts.map(async (text) => {
    const span = text.parentElement?.matches("code") ? wholePlace(text.data) : null;
    const whole = span && looksLikeFile(span) ? [{ place: span, start: 0, end: text.length }] : [];
    const places = [...whole, ...placesIn(text.data)];
    const files = await Promise.all(places.map(({ place }) => find(place)));
    if (!isWanted()) return;
    const taken = whole.length && files[0] ? places.slice(0, 1) : places;
    // From the end, so that each cut leaves the earlier positions as they were.
    for (const [index, { place, start, end }] of [...taken.entries()].reverse()) {
      const file = files[index];
      if (!file) continue;
      const range = new Range();
      range.setStart(text, start);
      range.setEnd(text, end);
      range.surroundContents(newLink(place, file));
    }
  });
  await Promise.all([...given, ...bare]);
}
