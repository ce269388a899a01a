import { expect, test, vi } from "vitest";
import type { Api } from "../api/types";
import { toast } from "../state/toasts";
import { draftOf } from "./drafts";

/** It only claims its size, which spares the test the memory. */
const file = (name: string, mebibytes = 0) =>
  Object.defineProperty(new File(["a"], name), "size", { value: mebibytes * 2 ** 20 + 1 });

test("each file that does not fit is named, and the others are attached", async () => {
  const draft = draftOf("limits");
  await draft.attach([file("huge", 20), file("first", 19), file("second", 5), file("small")]);
  expect(draft.files.value.map(({ name }) => name)).toEqual(["first", "small"]);
  expect(toast.value?.text).toMatch(/^huge is larger than 20 MiB\. second does not fit/);
  await draft.attach(Array.from({ length: 30 }, () => file("more")));
  expect([draft.files.value.length, toast.value?.text]).toEqual([20, "A message can have 20 files."]);
});

test("a message waits for a file that is being read, and a retry with another file is a new message", async () => {
  const bodies: Api["NewMessage"][] = [];
  vi.spyOn(globalThis, "fetch").mockImplementation((_, init) => {
    bodies.push(JSON.parse(init?.body as string) as Api["NewMessage"]);
    return Promise.reject(new Error("lost"));
  });
  const draft = draftOf("retry");
  for (const name of ["one", "one", "two"]) {
    draft.files.value = [];
    void draft.attach([file(name)]);
    await expect(draft.sendTo("s")).rejects.toThrow("cannot be reached");
  }
  expect(bodies.map(({ files }) => files)).toEqual(["one", "one", "two"].map((name) => [{ name, data: "YQ==" }]));
  expect(bodies.map(({ key }) => key === bodies[0]?.key)).toEqual([true, true, false]);
});
