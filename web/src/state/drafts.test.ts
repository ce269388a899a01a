import { beforeEach, expect, test, vi } from "vitest";

function reload() {
  vi.resetModules();
  return import("./drafts");
}

beforeEach(() => localStorage.clear());

test("a draft outlives a reload, and an empty one leaves nothing behind", async () => {
  (await reload()).draft("s1", "").value = "half a thought";
  const kept = (await reload()).draft("s1", "");
  expect(kept.value).toBe("half a thought");
  kept.value = "";
  expect(localStorage.length).toBe(0);
});

test("clearing a form takes its fields, and not a form whose name only begins alike", async () => {
  const { draft, clearDrafts } = await reload();
  const names = ["commit.s1", "commit.s1.message", "commit.s12"];
  for (const name of names) draft(name, "").value = "typed";
  clearDrafts("commit.s1");
  expect(names.map((name) => draft(name, "").value)).toEqual(["", "", "typed"]);
});

test("a move adds the old session's text to the new one's, once", async () => {
  const { draft, followMoves } = await reload();
  draft("new", "").value = "after";
  for (let tabs = 0; tabs < 2; tabs++) {
    draft("old", "").value = "before";
    followMoves((session) => (session === "old" ? "new" : null));
  }
  expect([draft("old", "").value, draft("new", "").value]).toEqual(["", "after\n\nbefore"]);
});

test("what another tab types shows in this one", async () => {
  const kept = (await reload()).draft("s1", "");
  localStorage.setItem("bridge.draft.s1", '"elsewhere"');
  dispatchEvent(new StorageEvent("storage", { key: "bridge.draft.s1" }));
  expect(kept.value).toBe("elsewhere");
});

test("stored text that cannot be read counts as no draft", async () => {
  localStorage.setItem("bridge.draft.s1", "{");
  expect((await reload()).draft("s1", "").value).toBe("");
});
