import { signal, type Signal } from "@preact/signals";

const PREFIX = "bridge.";
const known = new Map<string, Signal<unknown>>();

/** A signal that outlives a reload, and that all tabs share. */
export function stored<Value>(name: string, initial: Value): Signal<Value> {
  const key = PREFIX + name;
  if (!known.has(key)) known.set(key, connect(key, initial));
  return known.get(key) as Signal<Value>;
}

function connect<Value>(key: string, initial: Value): Signal<Value> {
  const read = (): Value => {
    try {
      return (JSON.parse(localStorage.getItem(key) ?? "null") as Value | null) ?? initial;
    } catch {
      return initial;
    }
  };
  const value = signal(read());
  value.subscribe((now) => {
    try {
      const text = JSON.stringify(now);
      if (text === JSON.stringify(initial)) localStorage.removeItem(key);
      else localStorage.setItem(key, text);
    } catch {
      // Storage is full or switched off. The value still holds in this tab.
    }
  });
  addEventListener("storage", (event) => {
    if (event.key === key) value.value = read();
  });
  return value;
}
