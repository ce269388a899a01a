import { expect, test } from "vitest";
import { completed, pathOption, presumed, ranked, tokenAt, type Option, type Token } from "./tokens";

/** A bar marks the caret. */
const read = (marked: string) => [marked.replace("|", ""), marked.indexOf("|")] as const;
const tokenIn = (marked: string) => tokenAt(...read(marked)) as Token;
const plain = (insert: string, detail?: string): Option => ({ insert, label: insert, detail });
const path = (mention: string) => pathOption({ mention, path: mention, folder: /\/"?$/.test(mention) });

test.each([
  ["/|", "command", ""],
  ["  /git:com|mit now", "command", "git:com"],
  ["/model son|", "argument", "son"],
  ["/fix @sr|", "path", "sr"],
  ["see (@a/b.py|)", "path", "a/b.py"],
  ['one\n@"my no|', "path", "my no"],
  ["😀 @é|", "path", "é"],
])("%j is a %s", (marked, kind, query) => expect(tokenIn(marked)).toMatchObject({ kind, query }));

test.each([
  "/usr/bin|",
  "/us|r/bin",
  "/etc/hosts is|",
  "a /b|",
  "me@exa|mple.org",
  '@"a b"|',
  "@a |",
  "|/help",
  "/a b c|",
])("%j has nothing to complete", (marked) => expect(tokenIn(marked)).toBeNull());

test.each([
  ["/com|", plain("/compact"), "/compact |"],
  ["/c|om the tests", plain("/compact"), "/compact |the tests"],
  ["see @a|b and", path("@src/a.py"), "see @src/a.py |and"],
  ["(@a|)", path("@a.py"), "(@a.py|)"],
  ["@s|", path("@src/"), "@src/|"],
  ["@my|", path('@"my notes/"'), '@"my notes/|"'],
  ['@"my notes/t|" too', path('@"my notes/to do"'), '@"my notes/to do" |too'],
  ['@"my| and "this"', path('@"my file"'), '@"my file" |and "this"'],
  ["@a|\nnext", path("@$&.py"), "@$&.py |\nnext"],
])("completing %j", (marked, option, result) =>
  expect(completed(read(marked)[0], tokenIn(marked), option)).toEqual(read(result)),
);

test.each([
  ["/|", ["/help"], 0],
  ["/re|", ["/review", "/redo"], 0],
  ["/review|", ["/review", "/review-pr"], -1],
  ["/nope|", [], -1],
  ["/effort |", ["low"], -1],
  ["@a|", ["@a.py"], 0],
  ["@a.py|", ["@a.pyi", "@a.py"], -1],
  ["@src/|", ["@src/a.py"], -1],
  ["@a.py:1-20|", ["@a.py"], -1],
])("Enter after %j", (marked, inserts, index) =>
  expect(
    presumed(
      read(marked)[0],
      tokenIn(marked),
      inserts.map((each) => plain(each)),
    ),
  ).toBe(index),
);

test("the closest name comes first, and a description counts last", () => {
  const all = [
    plain("/ship", "Review and push"),
    ...["/preview", "/pr:review", "/reviews", "/Review", "/x"].map((each) => plain(each)),
  ];
  const names = ranked(all, "review").map(({ insert }) => insert);
  expect(names).toEqual(["/Review", "/reviews", "/pr:review", "/preview", "/ship"]);
});
