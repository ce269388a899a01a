/** This browser's push subscription. */

import { call, get, LOCALLY } from "../api/client";
import type { Api } from "../api/types";
import { LOCAL } from "../state/machine";
import { stored } from "../state/stored";

/** The hub knows a device by `id`. A browser can replace its `endpoint` at any time. */
export const ownDevice = stored<{ id: string; endpoint: string } | null>("pushDevice", null, LOCAL);

export const canPush = () => "PushManager" in window && "serviceWorker" in navigator && "Notification" in window;

const removeDevice = (id: string) => call("DELETE", `devices/${id}`, undefined, LOCALLY);

const manager = async () => (await navigator.serviceWorker.ready).pushManager;

/** Safari asks for the permission only during a tap, so that comes before any other wait. */
export async function turnOnPush(name?: string): Promise<Api["PushDevice"]> {
  if ((await Notification.requestPermission()) !== "granted") throw new Error("Notifications were not allowed.");
  const { public_key } = await get<Api["PushStatus"]>("devices", LOCALLY);
  // One that is left may have expired, or be tied to the key of another hub at this address.
  await (await (await manager()).getSubscription())?.unsubscribe();
  const subscription = await (
    await manager()
  )
    .subscribe({ userVisibleOnly: true, applicationServerKey: public_key })
    .catch((error: Error) => Promise.reject(new Error(`The browser's push service cannot be used: ${error.message}`)));
  const { endpoint = "", keys } = subscription.toJSON();
  const body = { endpoint, keys, name: name ?? nameOfBrowser() };
  const device = await call<Api["PushDevice"]>("POST", "devices", body, { ...LOCALLY, repeatable: true });
  const earlier = ownDevice.peek();
  ownDevice.value = { id: device.id, endpoint };
  if (earlier && earlier.id !== device.id) await removeDevice(earlier.id).catch(() => undefined);
  return device;
}

/** Either step is enough to end the messages, so neither waits for the other. */
export async function turnOffPush(): Promise<void> {
  const device = ownDevice.peek();
  if (!device) return;
  ownDevice.value = null;
  const unsubscribe = async () => (await (await manager()).getSubscription())?.unsubscribe();
  await Promise.allSettled([removeDevice(device.id), unsubscribe()]);
}

/** Subscribes again if the browser or its service has dropped the subscription, but not if the person removed it. */
export async function renewPush(): Promise<void> {
  const own = ownDevice.peek();
  if (!own || !canPush() || Notification.permission !== "granted") return;
  const known = (await get<Api["PushStatus"]>("devices", LOCALLY)).devices.find(({ id }) => id === own.id);
  if (!known) return turnOffPush();
  if (known.state !== "expired" && (await (await manager()).getSubscription())?.endpoint === own.endpoint) return;
  const { id } = await turnOnPush(known.name);
  await call("PATCH", `devices/${id}`, { finished: known.finished }, LOCALLY);
}

function nameOfBrowser(): string {
  const first = (names: string[]) => names.find((name) => navigator.userAgent.includes(name));
  const browser = first(["Firefox", "Edg", "Chrome", "Safari"])?.replace("Edg", "Edge") ?? "A browser";
  const system = first(["iPhone", "iPad", "Android", "Windows", "Mac", "Linux"]);
  return system ? `${browser} on ${system}` : browser;
}
