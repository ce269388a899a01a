import { useState } from "preact/hooks";
import { call } from "../api/client";
import type { Api } from "../api/types";
import { HubText, Problem } from "../ui/basics";
import { useLoaded, useTask } from "../ui/hooks";

export function Peers() {
  const { data, problem } = useLoaded<Api["PeerList"]>("peers");
  const peers = data?.peers ?? [];
  return (
    <section class="stack tight" aria-label="Peers">
      <h2>Peers</h2>
      <p class="muted small">
        <HubText text="Outside A2A agents that your agents can ask. Name each in config.toml, as `[peers.NAME]` with its `url`, and restart the hub." />
      </p>
      <Problem text={problem} />
      {peers.length > 0 && (
        <ul class="list">
          {peers.map((peer) => (
            <PeerRow key={peer.name} peer={peer} />
          ))}
        </ul>
      )}
    </section>
  );
}

/** Nothing connects to a peer until the person asks. */
function PeerRow({ peer }: { peer: Api["PeerInfo"] }) {
  const task = useTask();
  const [checked, setChecked] = useState<Api["PeerCheck"]>();
  const check = async () => {
    setChecked(undefined);
    setChecked(await call("POST", `peers/${peer.name}/check`, {}, { repeatable: true }));
  };
  return (
    <li class="padded stack tight">
      <div class="row">
        <span class="grow">
          <strong>{peer.name}</strong> {peer.read_only && <span class="tag">declared a read</span>}
          <span class="mono muted block">{peer.url}</span>
        </span>
        <button aria-label={`Check ${peer.name}`} aria-busy={task.busy} onClick={() => task.run(check)}>
          {task.busy ? "Checking…" : "Check"}
        </button>
      </div>
      {peer.description && <p class="small">{peer.description}</p>}
      {peer.token_env && (
        <p class="muted small">
          Its token comes from <code>{peer.token_env}</code>.
        </p>
      )}
      <Problem text={task.problem ?? (checked ?? peer).problem} />
      {checked?.profile && <Profile profile={checked.profile} />}
    </li>
  );
}

const Profile = ({ profile }: { profile: Api["PeerProfile"] }) => (
  <div class="small" role="status">
    <p class="good">It answers, and describes itself so:</p>
    <p class="output" tabIndex={0}>
      {[
        [profile.name, profile.version].join(" "),
        profile.description,
        ...profile.skills.map(({ name, description }) => `• ${name}: ${description}`),
      ].join("\n")}
    </p>
  </div>
);
