import { expect, test } from "vitest";
import type { Api } from "../api/types";
import { answerTo, ITSELF, pinFor, placeOf, shownPlace } from "./places";

const toCodex = { task_class: "design", hosts: ["codex"], model: "big", effort: null, direct: false } as Api["Route"];
const direct = { ...toCodex, direct: true };
const asProposed = { taskClass: "design", place: placeOf(toCodex), pin: false };

test("a route that was changed and changed back is still the model's", () => {
  expect(answerTo(toCodex, asProposed)).toEqual({});
  expect(answerTo(toCodex, { ...asProposed, pin: true })).toEqual({ pin: true });
  expect(shownPlace(toCodex, { pin: true })).toEqual({ host: "codex", model: "big", effort: "" });
});

test("a change of class keeps the place that is on show", () => {
  const answer = answerTo(toCodex, { ...asProposed, taskClass: "code" });
  expect(answer).toEqual({ class: "code", direct: false, host: "codex", model: "big", effort: "" });
  expect(shownPlace(toCodex, answer)).toEqual(placeOf(toCodex));
});

test("direct work names no host or model", () => {
  expect(placeOf(direct)).toEqual(ITSELF);
  expect(answerTo(toCodex, { ...asProposed, place: ITSELF })).toEqual({ class: "design", direct: true });
  expect(pinFor({ ...ITSELF, effort: "high" })).toEqual({ direct: true });
  expect(pinFor({ ...ITSELF, host: "codex" })).toEqual({ host: "codex", model: null, effort: null });
});
