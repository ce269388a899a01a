/** Finding `src/app.ts:95` and its kin in text. The hub then says which of them are files. */

export interface Place {
  path: string;
  line?: number;
  /** The last line of a range. */
  end?: number;
}

const LINES = String.raw`(?::|#L|†L|\((?=\d+,\d+\))|"?, line | \(lines? )(\d{1,9})(?:[:C,]\d+)?(?:[-–]L?(\d{1,9}))?`;
const WHOLE = new RegExp(String.raw`^(.+?)(?:${LINES}[:)]?)?$`, "u");
const PLAIN = String.raw`[\p{L}\p{N}\p{M}_.~@+$/-]`;
// Routers name files `[id].tsx` and folders `(shop)`, while prose puts brackets around a whole path.
const NAME = String.raw`(?:${PLAIN}|\[{1,2}[\w.]+\]{1,2}(?=[./])|\([\w.]+\)(?=/))`;
const IN_PROSE = new RegExp(String.raw`(${NAME}+)(?:${LINES})?`, "gu");
const MAX_PATH = 1000;

const placeOf = ([, path = "", line, end]: RegExpMatchArray): Place => ({
  path: path.replace(/^file:\/\//, ""),
  ...(Number(line) > 0 && { line: Number(line) }),
  ...(Number(end) > Number(line) && { end: Number(end) }),
});

/** For all of a code span or a link's target, in which a path may hold spaces. */
export function wholePlace(text: string): Place | null {
  const found = text.length <= MAX_PATH && WHOLE.exec(text.trim());
  return found ? placeOf(found) : null;
}

/** A bare word such as `test` is no path, even if a file has that name. */
export const looksLikeFile = ({ path, line }: Place) =>
  path.length <= MAX_PATH &&
  /\p{L}/u.test(path) &&
  !/\/$|^\/\//.test(path) &&
  (line !== undefined || /\/|\.\p{L}|^[A-Z][a-z]+file$/u.test(path));

export function placesIn(text: string): { place: Place; start: number; end: number }[] {
  return [...text.matchAll(IN_PROSE)].flatMap((found) => {
    const place = placeOf(found);
    let marked = found[0];
    if (place.line === undefined) {
      if (place.path.length > MAX_PATH) return [];
      marked = place.path = place.path.replace(/[.-]+$/, "");
    } else if (/\([^/]*$/.test(marked) && text[found.index + marked.length] === ")") marked += ")";
    return looksLikeFile(place) ? [{ place, start: found.index, end: found.index + marked.length }] : [];
  });
}

export const written = ({ path, line, end }: Place) => path + (line ? `:${line}` : "") + (end ? `-${end}` : "");

/** As the hub reads `@path` in a message. */
export function mentionOf(place: Place): string {
  const needsQuotes = /[\s"“”`\\]|[^/]@/.test(place.path);
  return `@${written({ ...place, path: needsQuotes ? `"${place.path.replace(/["“”\\]/g, "\\$&")}"` : place.path })}`;
}
