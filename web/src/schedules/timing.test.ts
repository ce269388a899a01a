import { expect, test } from "vitest";
import { timingFrom, typedTiming } from "./timing";

const timezone = "Europe/Paris";

test.each([
  ["0 2 * * *", "daily"],
  ["30 23 * * 1-5", "weekdays"],
  ["5 0 * * 0", "weekly"],
  ["*/15 2 * * *", "cron"],
  ["0 2 1 * *", "cron"],
  ["@daily", "cron"],
])("%s is shown as %s, and saved as it was", (cron, repeat) => {
  const typed = typedTiming({ cron, timezone });
  expect(typed.repeat).toBe(repeat);
  expect(timingFrom(typed)).toEqual({ cron, timezone });
});

test("a single time is shown in its schedule's zone, whatever offset it came with", () => {
  const typed = typedTiming({ at: "2031-07-01T22:00:00+00:00", timezone });
  expect(timingFrom(typed)).toEqual({ at: "2031-07-02T00:00", timezone });
});

test("an emptied field gives no timing", () => {
  expect(timingFrom({ ...typedTiming(), time: "" })).toBeNull();
});
