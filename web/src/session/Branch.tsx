import { GitBranch } from "lucide-preact";
import type { Api, Session } from "../api/types";
import { Exact } from "../ui/basics";
import { useLoaded, useReturns } from "../ui/hooks";

/** It is asked of git, since the agent or the person can switch branches. */
export function Branch({ session: { id, status, worktree, rewound } }: { session: Session }) {
  const version = [status, worktree?.branch, rewound, useReturns()].join();
  const closed = worktree && worktree.state !== "open";
  const { data } = useLoaded<Api["CurrentBranch"]>(closed ? null : `sessions/${id}/branch`, version);
  const name = data?.branch ?? data?.commit?.slice(0, 8);
  if (!name) return null;
  const from = worktree?.based_on ? `, from ${worktree.based_on.name}` : "";
  return (
    <span class="branch" title={data?.branch ? `On ${name}${from}` : `Detached at ${name}`}>
      <GitBranch />
      <span class="unseen">Branch: </span>
      <span class="cut">
        <Exact text={name} />
      </span>
    </span>
  );
}
