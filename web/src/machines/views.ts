/** What the rest of the panel shows of other machines. It reaches these through `machineViews`. */

import "./machines.css";

export { MachineButton, paletteEntries } from "./choosing";
export { MachineBanner } from "./LinkState";
export { LastKnown, OtherSessions, SidebarMachines } from "./lists";
export { leftoversOn, OtherCard, OtherLeftover } from "./OtherCard";
export { watch } from "./watch";
