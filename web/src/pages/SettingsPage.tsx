import { EditorSetting } from "../files/EditorSetting";
import { HostList } from "../home/HostList";
import { Machines } from "../machines/Machines";
import { Devices } from "../notify/Devices";
import { Peers } from "../peers/Peers";
import { RoutingSettings } from "../routing/RoutingSettings";
import { notificationPermission, wantNotifications, wantsNotifications } from "../state/attention";
import { about } from "../state/hub";
import { isRemote } from "../state/machine";
import { signOut } from "../state/signOut";
import { theme, THEMES } from "../state/theme";
import { Page } from "../ui/basics";
import { Check, Field, Select } from "../ui/fields";

export function SettingsPage() {
  return (
    <Page title="Settings">
      <HostList />
      <Machines />
      <section class="stack tight">
        <h2>This browser</h2>
        <div class="box stack">
          <Field label="Theme">
            <Select label="Theme" value={theme.value} onChange={(chosen) => (theme.value = chosen)} options={THEMES} />
          </Field>
          <EditorSetting />
          <Notifications />
          <div class="row">
            <button onClick={signOut}>Sign out</button>
            <span class="muted small">
              This browser forgets the hub's token, and all that you have typed and not sent.
            </span>
          </div>
        </div>
      </section>
      {!isRemote && <Devices />}
      <RoutingSettings />
      <section class="stack tight">
        <h2>Shared by all hosts</h2>
        <ul class="list">
          <li class="padded">
            <a href="/memory">Memory</a> <span class="muted">Notes that outlive a session</span>
          </li>
          <li class="padded">
            <a href="/style">Style guide</a> <span class="muted">A project's design tokens and principles</span>
          </li>
        </ul>
      </section>
      <Peers />
      <p class="muted small">bridge {about.value?.version}</p>
    </Page>
  );
}

function Notifications() {
  const permission = notificationPermission.value;
  if (permission === null) return <p class="muted">Browsers give notifications only on localhost or over HTTPS.</p>;
  if (permission === "denied") return <p class="muted">Notifications are blocked in the browser's site settings.</p>;
  return (
    <Check value={wantsNotifications.value && permission === "granted"} onChange={wantNotifications}>
      Notify me when a session needs me or finishes
    </Check>
  );
}
