import ts from "typescript";
import { expect, test } from "vitest";

type Sources = Record<string, string>;

/** The modules that are left once each that imports nothing has been taken away. Imports of types count. */
function inOrAboveCycles(sources: Sources): string[] {
  const idOf = (path: string, from = "/") => new URL(path, `file://${from}`).pathname.replace(/\.tsx?$/, "");
  const graph = new Map(
    Object.entries(sources).map(([path, text]) => {
      const relative = ts.preProcessFile(text).importedFiles.filter(({ fileName }) => fileName.startsWith("."));
      return [idOf(path), relative.map(({ fileName }) => idOf(fileName, idOf(path)))];
    }),
  );
  for (let size = -1; size !== graph.size;) {
    size = graph.size;
    for (const [id, imports] of graph) if (!imports.some((each) => graph.has(each))) graph.delete(id);
  }
  return [...graph.keys()];
}

test("the panel has no import cycle", () => {
  const sources = import.meta.glob<string>("./**/*.{ts,tsx}", { query: "?raw", import: "default", eager: true });
  expect(Object.keys(sources)).toContain("./main.tsx");
  expect(inOrAboveCycles(sources)).toEqual([]);
});

test("a cycle through a type is found", () => {
  const sources = { "./a.ts": 'import "./in/b";', "./in/b.tsx": 'import type { A } from "../a";', "./c.ts": "" };
  expect(inOrAboveCycles(sources)).toEqual(["/a", "/in/b"]);
});
