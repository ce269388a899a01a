import { expect, test } from "vitest";
import { placesIn, wholePlace, written } from "./places";

test.each([
  ["See src/app.ts:95.", "src/app.ts:95", "src/app.ts:95"],
  ["(src/app.ts:95:7)", "src/app.ts:95:7", "src/app.ts:95"],
  ["in /home/ada/a.py:3-9, and", "/home/ada/a.py:3-9", "/home/ada/a.py:3-9"],
  ["a.py#L3-L9", "a.py#L3-L9", "a.py:3-9"],
  ["src/a.ts(12,5): error", "src/a.ts(12,5)", "src/a.ts:12"],
  ['File "pkg/a.py", line 8', 'pkg/a.py", line 8', "pkg/a.py:8"],
  ["a.py (lines 3–4) has", "a.py (lines 3–4)", "a.py:3-4"],
  ["[app/(shop)/[id]/page.tsx:2]", "app/(shop)/[id]/page.tsx:2", "app/(shop)/[id]/page.tsx:2"],
  ["Read größe/日本.md...", "größe/日本.md", "größe/日本.md"],
  ["the Makefile:4 test", "Makefile:4", "Makefile:4"],
])("%s", (text, marked, place) => {
  const found = placesIn(text).map((each) => [text.slice(each.start, each.end), written(each.place)]);
  expect(found).toEqual([[marked, place]]);
});

test("words, times, versions and folders are no places", () => {
  expect(placesIn("Run the test at 12:30 with 1.2.3 in src/ now.")).toEqual([]);
});

test("a whole span may hold spaces and colons", () => {
  expect(wholePlace("my docs/a:b.md:4:")).toEqual({ path: "my docs/a:b.md", line: 4 });
  expect(wholePlace("file:///a/b.ts#L4C2")).toEqual({ path: "/a/b.ts", line: 4 });
});
