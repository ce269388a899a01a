import { signal, type Signal } from "@preact/signals";

const PREFIX = "bridge.";
const known = new Map<string, { value: Signal<unknown>; initial: unknown }>();

/** A signal that outlives a reload, and that all tabs share. */
export function stored<Value>(name: string, initial: Value): Signal<Value> {
  if (!known.has(name)) known.set(name, { value: connect(PREFIX + name, initial), initial });
  return known.get(name)?.value as Signal<Value>;
}

/** Also those that an earlier visit or another tab stored. */
export function storedNames(): string[] {
  const saved = ifStorageWorks(() => Object.keys(localStorage)) ?? [];
  const names = saved.filter((key) => key.startsWith(PREFIX)).map((key) => key.slice(PREFIX.length));
  return [...new Set([...known.keys(), ...names])];
}

/** Reads without fixing the signal's initial value, which is for its owner to give. */
export const peekStored = (name: string): unknown => known.get(name)?.value.peek() ?? read(PREFIX + name);

export function putStored(name: string, value: unknown): void {
  const entry = known.get(name);
  if (entry) entry.value.value = value ?? entry.initial;
  else write(PREFIX + name, value);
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
