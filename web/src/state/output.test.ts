import { expect, test } from "vitest";
import type { Api } from "../api/types";
import { forgetOutput, noteOutput, tailOf } from "./output";

const call = { session: "s", call: "c" } as Api["ToolStarted"];
const piece = (offset: number, text: string, ended = false) => ({ type: "tool.output", offset, text, ended });
const finished = { type: "tool.finished" };

function after(...events: object[]) {
  forgetOutput();
  for (const event of events) noteOutput({ ...call, ...event });
  return tailOf(call);
}

test("pieces join by code points, and an overlap shows once", () =>
  expect(after(piece(0, "a😀"), piece(1, "😀b"), piece(0, "a"), piece(3, "c"))).toMatchObject({
    text: "a😀bc",
    cut: false,
  }));

test("a gap drops what came before it", () =>
  expect(after(piece(0, "old"), piece(90, "new"))).toMatchObject({ text: "new", cut: true }));

test("a carriage return starts its line anew, unless a line feed follows in any piece", () =>
  expect(after(piece(0, "a\r"), piece(2, "\n1%\r"), piece(6, "2%\r9%"))?.text).toBe("a\n9%"));

test("a flood keeps only its end", () => {
  const tail = after(piece(0, "x".repeat(8000)), piece(8000, "y".repeat(7999)));
  expect([tail?.text, tail?.cut]).toEqual([`x${"y".repeat(7999)}`, true]);
});

test("the call's own output takes over, except from a command in the background", () => {
  expect(after(piece(0, "a", true), finished)).toBeUndefined();
  expect(after(piece(0, "a"), finished, piece(1, "b", true))).toMatchObject({ text: "ab", ended: true });
});
