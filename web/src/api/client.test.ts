import { expect, test, vi } from "vitest";
import { call, getBlob } from "./client";

/** Posts once for each reply, of which null is a lost one. Gives the idempotency keys that were sent. */
async function keysSent(path: string, replies: (Response | null)[]): Promise<(string | null)[]> {
  const keys: (string | null)[] = [];
  for (const reply of replies) {
    vi.stubGlobal("fetch", (_: string, { headers }: RequestInit) => {
      keys.push(new Headers(headers).get("Idempotency-Key"));
      return reply ? Promise.resolve(reply) : Promise.reject(new TypeError("offline"));
    });
    await call("POST", path, {}).catch(() => null);
  }
  return keys;
}

test("a retry has the key of its first try, and the next action has another", async () => {
  const [lost, retry, next] = await keysSent("a", [null, Response.json({}), Response.json({})]);
  expect(lost).toBeTruthy();
  expect([retry === lost, next === lost]).toEqual([true, false]);
});

test("after an action that the hub's end cut, pressing again is a new action", async () => {
  const cut = Response.json({ error: { code: "interrupted", message: "Cut." } }, { status: 409 });
  const [first, second] = await keysSent("b", [cut, Response.json({})]);
  expect(second).not.toBe(first);
});

test.each([
  ["image/png", "image/png"],
  ["image/svg+xml", "application/octet-stream"],
  ["text/html", "application/octet-stream"],
])("a file that is sent as %s opens as %s", async (sent, opened) => {
  vi.stubGlobal("fetch", () => Promise.resolve(new Response("<b>", { headers: { "Content-Type": sent } })));
  const blob = await getBlob("file");
  expect([blob.type, await blob.text()]).toEqual([opened, "<b>"]);
});
