import { call } from "../api/client";
import type { Api } from "../api/types";
import { notificationPermission } from "../state/attention";
import { say } from "../state/toasts";
import { Ago, Problem } from "../ui/basics";
import { Check } from "../ui/fields";
import { useLoaded, useTask } from "../ui/hooks";
import { canPush, ownDevice, turnOffPush, turnOnPush } from "./device";

type Act = (work: () => Promise<unknown>) => void;

export function Devices() {
  const { data, problem, reload } = useLoaded<Api["PushStatus"]>("devices", ownDevice.value);
  const task = useTask();
  const act: Act = (work) => task.run(() => work().finally(reload));
  const isOn = data?.devices.some(({ id, state }) => id === ownDevice.value?.id && state !== "expired");
  const turnOn = () => turnOnPush().finally(() => (notificationPermission.value = Notification.permission));
  return (
    <section class="stack tight" aria-labelledby="push">
      <h2 id="push">Push messages</h2>
      <p class="muted">
        {problem ?? "They reach a device whose panel is closed, and hold no titles, code or commands."}
      </p>
      {!!data?.devices.length && (
        <ul class="list">
          {data.devices.map((device) => (
            <Device key={device.id} device={device} act={act} />
          ))}
        </ul>
      )}
      {data && !isOn && (
        <div class="row">
          {canPush() ? (
            <button disabled={task.busy} onClick={() => act(turnOn)}>
              Turn on for this device
            </button>
          ) : (
            <span class="muted">
              This browser cannot get them here. They need HTTPS or localhost, and on an iPhone or iPad the panel must
              be added to the Home Screen.
            </span>
          )}
        </div>
      )}
      <Problem text={task.problem} />
    </section>
  );
}

function Device({ device, act }: { device: Api["PushDevice"]; act: Act }) {
  const path = `devices/${device.id}`;
  const isOwn = device.id === ownDevice.value?.id;
  const test = () =>
    call("POST", `${path}/test`, {}, { repeatable: true }).then(() => say("The message is on its way."));
  return (
    <li class="entry">
      <div class="grow stack tight" role="group" aria-label={device.name}>
        <div class="row">
          <strong class="cut">{device.name}</strong>
          {isOwn && <span class="tag">this device</span>}
          <span class="facts">
            <span>{device.service}</span>
            {device.last_sent_at && (
              <span>
                Last sent <Ago time={device.last_sent_at} />
              </span>
            )}
          </span>
        </div>
        {device.problem && <p class="problem">{device.problem}</p>}
        <Check value={device.finished} onChange={(finished) => act(() => call("PATCH", path, { finished }))}>
          Also when work ends well, without a sound
        </Check>
        <div class="row">
          <button onClick={() => act(test)}>Send a test</button>
          <button onClick={() => act(isOwn ? turnOffPush : () => call("DELETE", path))}>Remove</button>
        </div>
      </div>
    </li>
  );
}
