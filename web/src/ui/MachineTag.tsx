import { Laptop, Server } from "lucide-preact";
import { machineTitle } from "../state/machine";

export const MachineIcon = ({ name }: { name: string }) => (name ? <Server /> : <Laptop />);

/** The name is the person's own choice, and nothing that a machine sends has this look. */
export const MachineTag = ({ name }: { name: string }) => (
  <span class={name ? "tag machine remote" : "tag machine"}>
    <MachineIcon name={name} /> {machineTitle(name)}
  </span>
);
