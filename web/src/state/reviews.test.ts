import { expect, test } from "vitest";
import type { HubEvent } from "../api/types";
import type { ToolCall } from "./items";
import { Transcript } from "./transcript";

function callAfter(...events: object[]): ToolCall {
  const transcript = new Transcript();
  [{ type: "tool.started", call: "c", agent: null }, ...events].forEach((event, index) =>
    transcript.add({ ...event, seq: index + 1 } as HubEvent),
  );
  return transcript.items[0] as ToolCall;
}

const details = (id: string) => ({ id, permission: {} });
const reviewed = (call: string, outcome: string) => [
  { type: "reviewer.asked", call, card: "1", details: details("1") },
  { type: "reviewer.answered", call, card: "1", review: { outcome } },
];

test("a connection's verdict stays with the connection, and not with its command", () => {
  const call = callAfter(
    { type: "decision", call: "n", within: "c", decision: "ask" },
    ...reviewed("n", "deny"),
    { type: "card.closed", call: "n", card: "1", by: "reviewer", outcome: "deny" },
    { type: "reviewer.overruled", call: "n", card: "1" },
  );
  expect(call.review).toBeUndefined();
  expect(call.requests).toMatchObject([{ review: { outcome: "deny" }, overruled: true, withReviewer: false }]);
});

test("a card that is passed on keeps its review, and a later card of that call has none", () => {
  const opened = (card: string) => ({ type: "card.opened", call: "c", card, details: details(card) });
  const passedOn = [...reviewed("c", "ask"), opened("1")];
  expect(callAfter(...passedOn)).toMatchObject({ review: { outcome: "ask" }, withReviewer: false });
  const closed = { type: "card.closed", call: "c", card: "1", by: "user", outcome: "allow" };
  expect(callAfter(...passedOn, closed, opened("2"))).toMatchObject({ review: undefined, closed: undefined });
});
