import { expect, test } from "vitest";
import type { HubEvent } from "../api/types";
import { textOf, type Item, type RewindMark, type ToolCall } from "./items";
import { Transcript } from "./transcript";

type Fields = Record<string, unknown>;

function play(transcript: Transcript, ...events: Fields[]): Transcript {
  for (const event of events) transcript.add({ seq: transcript.lastSeq + 1, agent: null, ...event } as HubEvent);
  return transcript;
}

const folded = (...events: Fields[]) => play(new Transcript(), ...events);
const texts = (transcript: Transcript) => transcript.items.map(textOf);
const asks = (text: string, more = {}) => ({ type: "message", role: "user", id: text, text, images: [], ...more });
const says = (text: string, more = {}) => ({ type: "message", role: "assistant", id: text, text, ...more });
const starts = (message: string) => ({ type: "turn.started", message });

test("a queued message takes its place when the agent gets it", () => {
  const transcript = folded(asks("one"), starts("one"), asks("two"), asks("aside"), asks("dropped"), says("first"));
  expect([texts(transcript), [...transcript.queued.keys()]]).toEqual([
    ["one", "first"],
    ["two", "aside", "dropped"],
  ]);
  play(transcript, { type: "message.steered", message: "aside" }, { type: "message.dropped", message: "dropped" });
  play(transcript, starts("two"), says("second"));
  expect([texts(transcript), transcript.queued.size]).toEqual([["one", "first", "aside", "two", "second"], 0]);
});

test("a message that 0.1.0 stored, which lacks `files`, can be shown and searched", () => {
  const transcript = folded(asks("old"), starts("old"), asks("new", { files: [{ name: "a.pdf" }] }), asks("queued"));
  expect(texts(play(transcript, starts("new")))).toEqual(["old", "new\na.pdf"]);
  expect([transcript.items[0], transcript.queued.get("queued")]).toMatchObject([{ files: [] }, { files: [] }]);
});

test("an imported message is never queued", () => {
  expect(texts(folded(asks("earlier", { imported: true })))).toEqual(["earlier"]);
});

test("an event that comes again after a reconnect is shown once", () => {
  expect(texts(folded(says("a"), says("b"), says("a", { seq: 1 }), says("b", { seq: 2 })))).toEqual(["a", "b"]);
});

test("the whole message replaces its streamed text, and a late piece changes nothing", () => {
  const transcript = new Transcript();
  transcript.draft("assistant", "m", null, "Hel");
  expect(transcript.items).toMatchObject([{ text: "Hel", streaming: true }]);
  play(transcript, says("Hello", { id: "m" })).draft("assistant", "m", null, "Hell");
  expect(transcript.items).toMatchObject([{ text: "Hello", streaming: false }]);
});

test("a retracted fragment goes, and does not come back", () => {
  const transcript = new Transcript();
  transcript.draft("assistant", "cut", null, "Hal");
  play(transcript, { type: "message.retracted", message: "cut" }, says("Whole"));
  transcript.draft("assistant", "cut", null, "Half");
  expect(texts(transcript)).toEqual(["Whole"]);
});

test("a failed turn marks what was still streaming as cut short", () => {
  const transcript = new Transcript();
  transcript.draft("assistant", "m", null, "Hal");
  play(transcript, { type: "turn.ended", status: "failed" });
  expect(transcript.items).toMatchObject([{ streaming: false, partial: true }, { kind: "remark" }]);
});

test("a subagent's words go under the call that started it, and a search finds them", () => {
  const transcript = folded({ type: "tool.started", call: "c", title: "Explore" }, says("found it", { agent: "c" }), {
    type: "tool.finished",
    call: "c",
    output: "done",
  });
  expect(transcript.items).toHaveLength(1);
  expect((transcript.items[0] as ToolCall).children.map(textOf)).toEqual(["found it"]);
  expect(texts(transcript)[0]).toMatch(/Explore\ndone\n+found it/);
});

test("a settled plan is shown as it last stood, and a permission stays on its call", () => {
  const plan = (text: string) => ({ card: "p", call: "x", details: { agent: null, plan: { text }, questions: [] } });
  const transcript = folded(
    { type: "tool.started", call: "c", title: "rm a" },
    { type: "card.opened", card: "k", call: "c", details: { permission: {} } },
    { type: "card.closed", card: "k", call: "c", outcome: "deny" },
    { type: "card.opened", ...plan("First") },
    { type: "card.changed", ...plan("Second") },
    { type: "card.closed", card: "p", call: "x", outcome: "allow" },
  );
  expect(transcript.items).toMatchObject([{ closed: { outcome: "deny" } }, { card: { plan: { text: "Second" } } }]);
});

test("what a running command asks for is kept beside its own decision", () => {
  const [command] = folded(
    { type: "tool.started", call: "c" },
    { type: "decision", call: "c", decision: "allow" },
    { type: "decision", call: "c/1", within: "c", decision: "ask" },
    { type: "card.closed", card: "1", call: "c/1", outcome: "deny" },
  ).items as ToolCall[];
  expect([command?.decision?.decision, command?.closed]).toEqual(["allow", undefined]);
  expect(command?.requests.map((each) => [each.decision.call, each.closed?.outcome])).toEqual([["c/1", "deny"]]);
});

const turn = (text: string) => [asks(text), starts(text), says(`${text}!`)];
const rewinds = (since: number | null, more = {}) => ({
  type: "rewound",
  since,
  undoes: null,
  queued: [],
  paths: [],
  ...more,
});
const undoes = (seq: number) => rewinds(seq, { undoes: seq });
const outline = (items: Item[]): unknown[] =>
  items.map((item) => (item.kind === "rewind" ? outline(item.folded) : textOf(item)));

test("a rewind folds its turns away, and undoing it folds away those that came since", () => {
  const transcript = folded(...turn("a"), ...turn("b"), rewinds(5, { message: "b" }), ...turn("c"));
  expect(outline(transcript.items)).toEqual(["a", "a!", ["b", "b!"], "c", "c!"]);
  expect((transcript.items[2] as RewindMark).before?.text).toBe("b");
  expect(outline(play(transcript, undoes(7)).items)).toEqual(["a", "a!", "b", "b!", ["c", "c!"]]);
  expect(outline(play(transcript, undoes(11)).items)).toEqual(["a", "a!", ["b", "b!"], "c", "c!", ["b", "b!"]]);
});

test("a rewind further back holds the earlier one, and gives it back when it is undone", () => {
  const transcript = folded(...turn("a"), ...turn("b"), rewinds(5), rewinds(2));
  expect(outline(transcript.items)).toEqual([["a", "a!", ["b", "b!"]]]);
  expect(texts(transcript)[0]).toContain("b!");
  expect(outline(play(transcript, undoes(8)).items)).toEqual(["a", "a!", ["b", "b!"], []]);
});

test("a message is rewound by when the agent got it, not by when it was typed", () => {
  const result = asks("result", { from_worker: "w" });
  const events = [asks("a"), starts("a"), asks("b"), result, says("a!"), starts("b"), says("b!")];
  expect(outline(folded(...events, rewinds(6, { queued: [3, 4] })).items)).toEqual(["a", "a!", ["result", "b", "b!"]]);
});

test("a rewind of the files alone folds nothing away", () => {
  expect(outline(folded(...turn("a"), rewinds(null)).items)).toEqual(["a", "a!", []]);
});

test("a retracted fragment does not come back with an undo", () => {
  const transcript = folded(asks("a"), starts("a"));
  transcript.draft("assistant", "cut", null, "Hal");
  play(transcript, { type: "message.retracted", message: "cut" }, rewinds(2), undoes(4));
  expect(outline(transcript.items)).toEqual(["a", []]);
});

test("recalled notes join their message, before or after the agent gets it", () => {
  const recalls = (message: string) => ({ type: "memory.recalled", message, memories: [{ text: `on ${message}` }] });
  const transcript = folded(asks("one"), recalls("one"), starts("one"), asks("two"), starts("two"), recalls("two"));
  expect(texts(play(transcript, recalls("unknown")))).toEqual(["one\non one", "two\non two"]);
});

test("only a dispatch that replaces a worker is remarked on, and old ones lack that field", () => {
  const dispatched = (more = {}) => ({ type: "dispatched", worker: "w", ...more });
  const transcript = folded(dispatched(), dispatched({ replaces: null }), dispatched({ replaces: "v" }));
  expect(transcript.items).toMatchObject([{ event: { replaces: "v" } }]);
});
