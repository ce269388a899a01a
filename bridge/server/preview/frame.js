// The frame around a session's page. What the page tells it is untrusted, and is only ever shown as text.

const MAX_LISTED = 50;
const part = (id) => document.getElementById(id);
const page = document.querySelector("iframe");
const address = part("address");
const blocked = new Set();
let place = { port: "", path: "/" };
let allowed = false;

const originOf = (port) => `http://${port}.${location.host}`;
const portOf = (origin) => /^http:\/\/(\d+)\./.exec(origin)?.[1];

function arrive(port, path) {
  place = { port, path };
  if (document.activeElement !== address) address.value = `localhost:${port}${path}`;
}

function load(port = place.port, path = place.path) {
  arrive(port, path);
  blocked.clear();
  part("blocked").hidden = true;
  part("blocked").querySelector("ul").replaceChildren();
  if (!allowed) return;
  page.hidden = false;
  // A new frame adds nothing to the history, and loads even if only the part after the # differs.
  page.remove();
  page.src = originOf(port) + path;
  document.body.append(page);
}

function loadFromLink() {
  const [, port, path] = /^#(\d+)(\/.*)$/.exec(location.hash) ?? [];
  if (port) load(port, path);
}

function noteBlocked(what) {
  if (blocked.has(what) || blocked.size >= MAX_LISTED) return;
  blocked.add(what);
  const list = part("blocked");
  list.querySelector("ul").append(Object.assign(document.createElement("li"), { textContent: what.slice(0, 300) }));
  list.querySelector("summary").textContent = `Blocked ${blocked.size} ${blocked.size > 1 ? "addresses" : "address"}`;
  list.hidden = false;
}

addEventListener("message", ({ source, origin, data }) => {
  const port = portOf(origin);
  if (source !== page.contentWindow || origin !== originOf(port)) return;
  if (typeof data?.at === "string" && data.at.startsWith("/")) arrive(port, data.at.slice(0, 8000));
  if (typeof data?.blocked === "string") noteBlocked(data.blocked);
});
addEventListener("securitypolicyviolation", (event) => noteBlocked(event.blockedURI));
addEventListener("hashchange", loadFromLink);

part("back").onclick = () => page.contentWindow.postMessage({ bridgeGo: -1 }, "*");
part("forward").onclick = () => page.contentWindow.postMessage({ bridgeGo: 1 }, "*");
part("reload").onclick = () => (allowed ? load() : start());
part("anyway").onclick = () => {
  part("unsupported").hidden = allowed = true;
  load();
};
address.onkeydown = ({ key }) => {
  if (key !== "Enter") return;
  const typed = address.value.trim();
  const [, port, rest] = /^(?:(?:http:\/\/)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)?:(\d+))?(.*)$/s.exec(typed);
  if (/^\w+:\/\//.test(rest)) return noteBlocked(typed);
  address.blur();
  load(port, rest.startsWith("/") ? rest : `/${rest}`);
};

/** Only `Connection-Allowlist` stands between this frame and its own origin, so a refusal shows that it is enforced. */
async function start() {
  const reaches = (origin) => fetch(`${origin}/__bridge__/probe`, { mode: "no-cors" }).then(Boolean, () => false);
  const leaks = await reaches(location.origin);
  const isUp = await reaches(originOf(1));
  allowed = isUp && !leaks;
  part("away").hidden = isUp;
  part("unsupported").hidden = !leaks;
  load();
}

loadFromLink();
start();
