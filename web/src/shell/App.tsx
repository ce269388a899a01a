import { Menu, Search, X } from "lucide-preact";
import { useEffect, useErrorBoundary } from "preact/hooks";
import { messageOf } from "../api/client";
import { NoSuchSession, SessionPage } from "../session/SessionPage";
import { announcement } from "../state/attention";
import { connection, hubIsAway } from "../state/connection";
import { about, sessions } from "../state/hub";
import { isRemote } from "../state/machine";
import { machineViews, openCardCount } from "../state/others";
import { address, shownSessions } from "../state/router";
import { toast } from "../state/toasts";
import { Empty, HubText, IconButton, Page, Problem } from "../ui/basics";
import { Dialog } from "../ui/Dialog";
import { lazy } from "../ui/lazy";
import { OpenDialog, openDialog, type DialogProps } from "./dialogs";
import { focusWork } from "./focus";
import { PAGES } from "./pages";
import { openPalette } from "./shortcuts";
import { Brand, Sidebar } from "./Sidebar";
import { SignIn } from "./SignIn";

const ChangesPage = lazy(async () => (await import("../changes/ChangesPage")).ChangesPage);
const PullPage = lazy(async () => (await import("../pulls/PullPage")).PullPage);
const ComparePage = lazy(async () => (await import("../workers/ComparePage")).ComparePage);

export function App() {
  if (connection.value === "signed-out") return <SignIn />;
  return (
    <div class="shell">
      <a class="skip" href="#main">
        Skip to the page
      </a>
      <TopBar />
      <Sidebar />
      <Main />
      <OpenDialog />
      <Messages />
    </div>
  );
}

function Main() {
  const path = address.value.pathname;
  const loaded = about.value !== null;
  const views = isRemote ? machineViews.value : null;
  useEffect(() => {
    // After a change of page, the keyboard starts where the work is.
    if (loaded && !document.querySelector("main :focus, dialog[open]")) focusWork();
  }, [path, loaded]);
  return (
    <main id="main" tabIndex={-1}>
      {views && <views.MachineBanner />}
      <div role="status">
        {hubIsAway.value && (
          <p class="banner urgent">The hub cannot be reached, so this page may be out of date. Trying again…</p>
        )}
      </div>
      {about.value?.demo && <p class="banner">Demo: real hosts and gate, a scripted model.</p>}
      {about.value ? <CurrentPage key={path} path={path} /> : views && <views.LastKnown />}
    </main>
  );
}

function CurrentPage({ path }: { path: string }) {
  const [error] = useErrorBoundary() as [unknown, () => void];
  if (error) return <Problem text={`This page failed: ${messageOf(error)}. Reload to try again.`} />;
  const [id] = shownSessions.value;
  const View = path.endsWith("/changes") ? ChangesPage : path.endsWith("/pull") && PullPage;
  if (id && View) {
    const session = sessions.value.get(id);
    return session ? <View session={session} /> : <NoSuchSession id={id} />;
  }
  if (id) return <SessionPage />;
  if (path === "/compare") return <ComparePage />;
  const page = PAGES.find((each) => each.path === path);
  if (page) return <page.View />;
  return (
    <Page title="Not found">
      <Empty>
        There is no such page. <a href="/">Go home</a>
      </Empty>
    </Page>
  );
}

function TopBar() {
  return (
    <header class="top-bar">
      <IconButton icon={Menu} label="Menu" onClick={() => openDialog((props) => <Drawer {...props} />)} />
      <Brand />
      {openCardCount.value > 0 && (
        <a class="tag caution" href="/">
          {openCardCount.value} waiting
        </a>
      )}
      <IconButton icon={Search} label="Commands" onClick={openPalette} />
    </header>
  );
}

const Drawer = ({ onClose }: DialogProps) => (
  <Dialog class="drawer" title="Menu" onClose={onClose}>
    <div onClick={(event) => (event.target as Element).closest("a, button:not([aria-expanded])") && onClose()}>
      <Sidebar />
    </div>
  </Dialog>
);

function Messages() {
  const shown = toast.value;
  return (
    <div aria-live="polite">
      <p class="unseen">{announcement}</p>
      {shown && (
        <div class={shown.failed ? "toast failed" : "toast"}>
          <p>
            <HubText text={shown.text} />
          </p>
          <IconButton icon={X} label="Dismiss" onClick={() => (toast.value = null)} />
        </div>
      )}
    </div>
  );
}
