import { h, render } from "preact";
import { expect, test, vi } from "vitest";

/** Loads the modules as a page at that address does. */
async function pageAt(path: string) {
  history.replaceState(null, "", path);
  vi.resetModules();
  const asked: string[] = [];
  vi.stubGlobal("fetch", (url: string) => {
    asked.push(url);
    return Promise.resolve(Response.json({}));
  });
  const modules = [import("../api/client"), import("./router"), import("./stored"), import("./machine")] as const;
  const [client, router, stored, machine] = await Promise.all(modules);
  return { asked, ...client, ...router, ...stored, ...machine };
}

test("a machine's page asks that machine, and the local hub only where it says so", async () => {
  const { asked, get, call, LOCALLY, shownSessions } = await pageAt("/machines/ada/sessions/s1?with=s2");
  await get("sessions/s1?after=3");
  await call("POST", "cards/s1-1", {});
  await get("devices", LOCALLY);
  expect(asked).toEqual([
    "/api/machines/ada/api/sessions/s1?after=3",
    "/api/machines/ada/api/cards/s1-1",
    "/api/devices",
  ]);
  expect(shownSessions.value).toEqual(["s1", "s2"]);
});

test.each(["../../../../cards/c", "%2e%2e/%2E./.%2e/../cards/c", "..\\..\\..\\bob\\api\\cards", ".\t./.\n./x"])(
  "the id %j leads to no other machine",
  async (id) => {
    const { asked, call, pageUrl } = await pageAt("/machines/ada/");
    await expect(call("POST", `cards/${id}`, {})).rejects.toThrow("leads away from ada");
    expect(asked).toEqual([]);
    expect(pageUrl(`/sessions/${id}`)).toBe(`${location.origin}/machines/ada/`);
  },
);

test("links and steps stay on the machine", async () => {
  const { followLinks, go, address, linkOn, LOCAL } = await pageAt("/machines/ada");
  expect(address.value.pathname).toBe("/");
  followLinks();
  const box = document.createElement("div");
  const hrefs = ["/audit?rule=r", linkOn(LOCAL, "/"), "https://example.com/"];
  render(
    hrefs.map((href) => h("a", { href })),
    box,
  );
  expect([...box.querySelectorAll("a")].map((link) => link.href.replace(location.origin, ""))).toEqual([
    "/machines/ada/audit?rule=r",
    "/",
    "https://example.com/",
  ]);
  go("/rules");
  expect([location.pathname, address.value.pathname]).toEqual(["/machines/ada/rules", "/rules"]);
});

test("each machine has its own drafts, all share the token, and signing out clears them all", async () => {
  const local = await pageAt("/");
  [local.token.value, local.stored("draft.new", "").value, local.stored("theme", "").value] = ["t", "here", "dark"];
  const ada = await pageAt("/machines/ada/");
  expect([ada.token.value, ada.stored("draft.new", "").value]).toEqual(["t", ""]);
  ada.stored("draft.new", "").value = "there";
  expect((await pageAt("/")).peekStored("draft.new")).toBe("here");
  (await pageAt("/machines/bob/")).clearStored(["theme"]);
  expect(Object.keys(localStorage)).toEqual(["bridge.theme"]);
});

test("only the client makes requests", () => {
  const sources = import.meta.glob<string>("../**/*.{ts,tsx}", { query: "?raw", import: "default", eager: true });
  const asking = Object.entries(sources).filter(
    ([path, text]) =>
      !path.includes(".test.") && /\b(fetch|WebSocket|XMLHttpRequest|EventSource|sendBeacon)\(/.test(text),
  );
  // Presence tells the local hub of this browser, and nothing of a session.
  expect(asking.map(([path]) => path)).toEqual(["../api/client.ts", "../away/presence.ts"]);
});
