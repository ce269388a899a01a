import { effect } from "@preact/signals";
import { render } from "preact";
import { token } from "./api/client";
import { watchPresence } from "./away/presence";
import { watchMachinesIfUsed } from "./machines/load";
import { renewPush } from "./notify/device";
import { App } from "./shell/App";
import { listenForShortcuts } from "./shell/shortcuts";
import { watchAttention } from "./state/attention";
import { stayConnected } from "./state/connection";
import { address, followLinks, go, shownSessions } from "./state/router";
import { applyTheme } from "./state/theme";
import { loadMarkdown } from "./ui/Markdown";
import "./styles/index.css";

/** The token comes after the `#`, which no server sees, and is taken out of the address bar at once. */
function takeToken(): void {
  const given = /^#token=([\w-]+)$/.exec(location.hash)?.[1];
  if (!given) return;
  go(address.value.pathname + location.search, { replace: true });
  token.value = given;
}

takeToken();
addEventListener("hashchange", takeToken);
// A file that is dropped beside the prompt box would replace the panel.
for (const type of ["dragover", "drop"] as const) {
  addEventListener(type, (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
}
applyTheme();
followLinks();
listenForShortcuts();
watchAttention();
stayConnected();
watchMachinesIfUsed();
watchPresence();
renewPush().catch(() => undefined); // Settings shows a device that has expired.
// It comes while the transcript does, so that no message shows plain first.
effect(() => void (shownSessions.value.length && loadMarkdown()));
render(<App />, document.getElementById("app") as HTMLElement);
