/** Saying that a link is down, and why. */

import { call, LOCALLY, PATIENTLY } from "../api/client";
import { connect, connection, hubIsAway, linkProblem } from "../state/connection";
import { LOCAL, machine, pageUrl } from "../state/machine";
import { Ago, HubText, Problem } from "../ui/basics";
import { useTask } from "../ui/hooks";
import { MachineTag } from "../ui/MachineTag";
import { links, type Link } from "./watch";

export const linkTo = (name: string) => links.value?.find((link) => link.name === name);

export function TryNow({ name }: { name: string }) {
  const task = useTask();
  const tryNow = async () => {
    await call("POST", `machines/${name}/connect`, {}, { ...LOCALLY, ...PATIENTLY, repeatable: true });
    if (name === machine) await connect();
  };
  return (
    <>
      <button
        class="inline"
        aria-label={`Try now to reach ${name}`}
        aria-busy={task.busy}
        onClick={() => task.run(tryNow)}
      >
        {task.busy ? "Trying…" : "Try now"}
      </button>
      <Problem text={task.problem} />
    </>
  );
}

/** Nothing while the link is up. */
export function LinkDown({ link }: { link: Link | undefined }) {
  if (link?.state !== "down") return null;
  return (
    <div class="small link-down">
      <strong class="bad">
        The link went down <Ago time={link.since} />.
      </strong>{" "}
      <HubText text={link.problem ?? ""} /> <TryNow name={link.name} />
    </div>
  );
}

/** Above each page of a remote machine. */
export function MachineBanner() {
  const link = linkTo(machine);
  const isLost = connection.value === "lost" && !hubIsAway.value;
  return (
    <>
      <p class="banner machine-banner">
        <MachineTag name={machine} /> <span class="cut">{link?.target !== machine && link?.target}</span>
        <a href={pageUrl("/", LOCAL)}>Back to this machine</a>
      </p>
      {link?.mismatch && (
        <p class="banner">
          <HubText text={link.mismatch} />
        </p>
      )}
      <div role="status">
        {link && (link.state === "down" || isLost) && (
          <div class="banner urgent link-down">
            The link to {machine} is down, so this page may be out of date.{" "}
            {!link.fault?.startsWith("hub_") && "Work there goes on. "}What you type is kept.{" "}
            <HubText text={link.problem ?? linkProblem.value ?? ""} /> <TryNow name={machine} />
          </div>
        )}
      </div>
    </>
  );
}
