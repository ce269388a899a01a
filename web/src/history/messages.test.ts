import { expect, test } from "vitest";
import { draftOf } from "../session/drafts";
import type { Words } from "../state/items";
import { offerAgain, withdrawOffer } from "./messages";

const words = (text: string, more = {}) => ({ text, images: [], files: [], ...more }) as unknown as Words;

test("only the person's own words return to the prompt box, below what is there", async () => {
  draftOf("a").type("Typed");
  await offerAgain(words("Forwarded", { untrusted: true }), "a");
  await offerAgain(words("A parent's", { from_parent: true }), "a");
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
