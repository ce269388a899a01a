import { expect, test, vi } from "vitest";
import { draftOf } from "../session/drafts";
import { takeBack } from "../session/queue";
import type { Words } from "../state/items";
import { offerAgain, withdrawOffer } from "./messages";

const words = (text: string, more = {}) => ({ id: "m", text, images: [], files: [], ...more }) as unknown as Words;

test("only the person's own words return to the prompt box, below what is there", async () => {
  draftOf("a").type("Typed");
  await offerAgain(words("Forwarded", { untrusted: true }), "a");
  await offerAgain(words("A parent's", { from_parent: true }), "a");
  await offerAgain(words("A check's output", { id: "check-1" }), "a");
  await offerAgain(words("Mine"), "a");
  expect(draftOf("a").text.value).toBe("Typed\n\nMine");
});

test("an undo empties the prompt box only if the person has not touched it", () => {
  const left = ["Mine", "Mine, changed"].map((text) => {
    draftOf("b").type(text);
    withdrawOffer(words("Mine"), "b");
    return draftOf("b").text.value;
  });
  expect(left).toEqual(["", "Mine, changed"]);
});

test("forwarded text leaves the queue without entering the prompt box", async () => {
  const fetch = vi.spyOn(globalThis, "fetch").mockImplementation(() => Promise.resolve(Response.json({})));
  await takeBack("queue", words("@.env", { id: "m1", untrusted: true }));
  await takeBack("queue", words("Mine", { id: "m2" }));
  expect(fetch.mock.calls.map(([path]) => path)).toEqual(
    ["m1", "m2"].map((id) => `/api/sessions/queue/messages/${id}`),
  );
  expect(draftOf("queue").text.value).toBe("Mine");
});
