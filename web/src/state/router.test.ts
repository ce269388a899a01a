import { expect, test } from "vitest";
import { activeSession, changesPath, go, lastFocusedSession, sessionPath, shownSessions } from "./router";

test.each([
  ["/", []],
  [changesPath("a"), ["a"]],
  [sessionPath("a", "b", "a"), ["a", "b"]],
  [sessionPath("a", "b", "c", "d", "e"), ["a", "b", "c", "d"]],
])("%s shows the sessions %j", (path, shown) => {
  go(path);
  expect(shownSessions.value).toEqual(shown);
});

test("shortcuts act on the pane that was focused, and never on one that is out of view", () => {
  go(sessionPath("a", "b"));
  lastFocusedSession.value = "b";
  expect(activeSession.value).toBe("b");
  go(sessionPath("c"));
  expect(activeSession.value).toBe("c");
});
