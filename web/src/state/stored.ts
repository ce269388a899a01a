import { signal, type Signal } from "@preact/signals";
import { machine } from "./machine";

const prefixOf = (on: string) => (on ? `bridge@${on}.` : "bridge.");
const PREFIX = prefixOf(machine);
/** By key. */
const known = new Map<string, { value: Signal<unknown>; initial: unknown }>();

/**
 * A signal that outlives a reload, and that all tabs share. Each machine has its own. What belongs to the browser, such
 * as its theme, is stored on `LOCAL`.
 */
export function stored<Value>(name: string, initial: Value, on = machine): Signal<Value> {
  const key = prefixOf(on) + name;
  if (!known.has(key)) known.set(key, { value: connect(key, initial), initial });
  return known.get(key)?.value as Signal<Value>;
}

const allKeys = () => [...new Set([...known.keys(), ...(ifStorageWorks(() => Object.keys(localStorage)) ?? [])])];

/** Also those that an earlier visit or another tab stored. */
export function storedNames(): string[] {
  return allKeys().flatMap((key) => (key.startsWith(PREFIX) ? [key.slice(PREFIX.length)] : []));
}

/** Reads without fixing the signal's initial value, which is for its owner to give. */
export const peekStored = (name: string): unknown => known.get(PREFIX + name)?.value.peek() ?? read(PREFIX + name);

export const putStored = (name: string, value: unknown) => put(PREFIX + name, value);

/** Clears the values of all machines, but for the local ones of these names. */
export function clearStored(kept: string[]): void {
  for (const key of allKeys())
    if (/^bridge[.@]/.test(key) && !kept.some((name) => key === `bridge.${name}`)) put(key, null);
}

function put(key: string, value: unknown): void {
  const entry = known.get(key);
  if (entry) entry.value.value = value ?? entry.initial;
  else write(key, value);
}

/** Storage can be full or switched off. A value then still holds in this tab. */
function ifStorageWorks<Value>(access: () => Value): Value | undefined {
  try {
    return access();
  } catch {
    return undefined;
  }
}

const read = (key: string) => ifStorageWorks(() => JSON.parse(localStorage.getItem(key) ?? "null") as unknown) ?? null;

const write = (key: string, value: unknown) =>
  ifStorageWorks(() =>
    value === null ? localStorage.removeItem(key) : localStorage.setItem(key, JSON.stringify(value)),
  );

function connect(key: string, initial: unknown): Signal<unknown> {
  const value = signal(read(key) ?? initial);
  // Writing back what another tab stored could overwrite what it has stored since.
  let last = value.peek();
  value.subscribe((now) => {
    if (now !== last) write(key, JSON.stringify(now) === JSON.stringify(initial) ? null : now);
    last = now;
  });
  addEventListener("storage", (event) => {
    if (event.key === key) value.value = last = read(key) ?? initial;
  });
  return value;
}
