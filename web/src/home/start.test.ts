import { expect, test } from "vitest";
import { startFrom } from "./start";

test.each([
  [" origin/dev ", "branch", "origin/dev"],
  ["12", "topic", "#12"],
  ["#12", "topic", "#12"],
  ["2024", "branch", "2024"],
  ["fix-#12", "branch", "fix-#12"],
  ["https://github.com/a/b/issues/3", "topic", "https://github.com/a/b/issues/3"],
])("%s is a %s", (typed, kind, name) => expect(startFrom(typed, ["2024"])).toEqual({ kind, name }));
