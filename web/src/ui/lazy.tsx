/** Pages and dialogs whose code is fetched when they are first opened. */

import { signal } from "@preact/signals";
import type { FunctionComponent } from "preact";
import { useEffect } from "preact/hooks";
import { hubIsAway } from "../state/connection";
import { Dialog } from "./Dialog";

export function lazy<Props extends object>(load: () => Promise<FunctionComponent<Props>>): FunctionComponent<Props> {
  const loaded = signal<FunctionComponent<Props> | "failed" | null>(null);
  return function Lazy(props: Props) {
    const View = loaded.value;
    // A browser remembers a failed import until a reload, so none is tried while the hub is known to be away.
    const away = !View && hubIsAway.value;
    useEffect(() => {
      if (View || away) return;
      load().then(
        (component) => (loaded.value = component),
        () => (loaded.value = "failed"),
      );
    }, [View, away]);
    if (View && View !== "failed") return <View {...props} />;
    if (!View && !away) return null;
    const notice = <Missing away={away} />;
    if (!("onClose" in props)) return notice;
    return (
      <Dialog title="Not loaded" onClose={props.onClose as () => void}>
        {notice}
      </Dialog>
    );
  };
}

const Missing = ({ away }: { away: boolean }) =>
  away ? (
    <p class="empty">This opens once the hub can be reached.</p>
  ) : (
    <p class="empty" role="alert">
      This part of the panel could not be loaded. bridge may have been upgraded.{" "}
      <button class="inline" onClick={() => location.reload()}>
        Reload
      </button>
    </p>
  );
