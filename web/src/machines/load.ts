/** The code for other machines is fetched, and their news followed, only once one has been added. */

import { effect } from "@preact/signals";
import { connection, hubIsAway } from "../state/connection";
import { inUse, refreshUse } from "../state/hub";
import { isRemote } from "../state/machine";
import { machineViews } from "../state/others";

export function watchMachinesIfUsed(): void {
  // The person may have added one in a terminal.
  addEventListener("focus", () => machineViews.peek() || connection.peek() !== "live" || void refreshUse());
  effect(() => {
    // A browser remembers a failed import until a reload.
    if (machineViews.value || hubIsAway.value || !(isRemote || inUse.value.includes("machines"))) return;
    import("./views").then(
      (views) => {
        if (machineViews.peek()) return;
        machineViews.value = views;
        views.watch();
      },
      () => undefined,
    );
  });
}
