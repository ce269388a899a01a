import { Trash2 } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { call } from "../api/client";
import type { Api } from "../api/types";
import { openDialog } from "../shell/dialogs";
import { sessionPath } from "../state/router";
import { reportFailure, say } from "../state/toasts";
import { SummaryTime } from "../notify/SummaryTime";
import { Ago, Exact, HubText, IconButton, Problem } from "../ui/basics";
import { FormDialog } from "../ui/Dialog";
import { Check, Select } from "../ui/fields";
import { Fold } from "../ui/Fold";
import { counted, MODE_LABELS, moment } from "../ui/format";
import { useTask } from "../ui/hooks";
import { HINTS, SetupDialog } from "./SetupDialog";

type Status = Api["ChannelStatus"];
type Act = (method: string, path?: string, body?: Api["ChannelChange"], done?: string) => void;

const STATES: Record<Status["state"], [string, string]> = {
  off: ["Not set up", ""],
  needs_consent: ["Needs your consent", "caution"],
  connecting: ["Connecting", "caution"],
  linking: ["Waiting for the scan", "caution"],
  ready: ["Connected", "good"],
  failing: ["Failing", "bad"],
};
const LEVELS = {
  "read-only": "It reads and plans, and changes nothing.",
  ask: "Whoever holds the phone can approve each change.",
  workspace: "Whoever holds the phone can change the project unasked.",
};
const HOURS = [1, 2, 4, 8];
const NO_LIMIT = 0;

export function Channel({ channel, onChanged }: { channel: Status; onChanged: () => void }) {
  const task = useTask();
  const base = `chat/channels/${channel.name}`;
  const act: Act = (method, path = "", body, done) =>
    task.run(async () => {
      // A replayed reply would hide a new pairing code, or keep back a test message that is wanted.
      await call(method, base + path, body, { repeatable: true }).finally(onChanged);
      if (done) say(done);
    });
  const setUp = () => openDialog((props) => <SetupDialog channel={channel} onDone={onChanged} {...props} />);
  const remove = () =>
    openDialog((props) => (
      <FormDialog
        danger
        title={`Remove ${channel.title}`}
        action="Remove"
        onSubmit={() => call("DELETE", base).then(onChanged)}
        {...props}
      >
        <p>Its work stops, and its tokens, owners and unsent messages are forgotten. Its sessions stay.</p>
      </FormDialog>
    ));
  const [state, tone] = channel.paused ? ["Paused", "caution"] : STATES[channel.state];
  const unset = channel.state === "off" || channel.state === "needs_consent";
  return (
    <section class="box stack" aria-label={channel.title}>
      <div class="row">
        <h2>{channel.title}</h2>
        <span class={`tag ${tone}`}>{state}</span>
        <span class="muted">{channel.account}</span>
        <span class="grow" />
        {(unset || channel.source === "panel") && <button onClick={setUp}>{unset ? "Set up…" : "Change…"}</button>}
        {channel.source === "panel" && <IconButton icon={Trash2} label={`Remove ${channel.title}`} onClick={remove} />}
      </div>
      {(unset || channel.detail) && (
        <p class={channel.state === "failing" ? "notice failure" : "muted"}>
          <span>
            <HubText text={channel.detail || HINTS[channel.name]} />
          </span>
        </p>
      )}
      {channel.qr && <img class="qr" src={channel.qr} alt="The QR code to scan under Linked devices in WhatsApp" />}
      {!unset && <Level channel={channel} onChanged={onChanged} />}
      {!unset && <Owners channel={channel} act={act} />}
      {!unset && <Delivery channel={channel} act={act} />}
      <Problem text={task.problem} />
    </section>
  );
}

function Level({ channel, onChanged }: { channel: Status; onChanged: () => void }) {
  const { level, level_until: until, level_after: after } = channel;
  const inForce = channel.level_hours ?? (level === "ask" ? NO_LIMIT : 1);
  const [hours, setHours] = useState(inForce);
  const wanted = useRef(level);
  useEffect(() => {
    setHours(inForce);
    wanted.current = level;
  }, [inForce, level]);
  // Each choice waits for the one before it, so that a quick second click is neither dropped nor overtaken.
  const earlier = useRef<Promise<unknown>>(Promise.resolve());
  const change = (body: Api["ChannelChange"]) => {
    const send = () => call("PATCH", `chat/channels/${channel.name}`, body).finally(onChanged);
    earlier.current = earlier.current.then(send, send);
    reportFailure(earlier.current);
    earlier.current.catch(() => (wanted.current = level));
  };
  const set = (next: Status["level"], lasts: number) => {
    wanted.current = next;
    change({ level: next, hours: next === "read-only" || lasts === NO_LIMIT ? null : lasts });
  };
  const choose = (lasts: number) => {
    setHours(lasts);
    if (wanted.current !== "read-only") set(wanted.current, lasts);
  };
  const offered = [...new Set([...HOURS, ...(level === "workspace" ? [] : [NO_LIMIT]), hours])];
  const label = (each: number) => (each === NO_LIMIT ? "with no limit (Ask only)" : `for ${counted(each, "hour")}`);
  return (
    <div class="stack tight">
      <div class="row">
        <div class="segments" role="group" aria-label="Level">
          {(Object.keys(LEVELS) as Status["level"][]).map((each) => (
            <button key={each} class={`mode-${each}`} aria-pressed={each === level} onClick={() => set(each, hours)}>
              {MODE_LABELS[each]}
            </button>
          ))}
        </div>
        <Select
          label="How long Workspace lasts, or Ask"
          value={String(hours)}
          onChange={(value) => choose(Number(value))}
          options={offered.map((each): [string, string] => [String(each), label(each)])}
        />
        <span class="grow" />
        <button onClick={() => change({ paused: !channel.paused })}>{channel.paused ? "Resume" : "Pause"}</button>
      </div>
      <p class="muted small">
        {LEVELS[level]} {until && after && `It falls to ${MODE_LABELS[after]} at ${moment(until)}.`}
      </p>
    </div>
  );
}

function Owners({ channel: { owners, pairing, dropped }, act }: { channel: Status; act: Act }) {
  return (
    <div class="stack tight">
      {owners.map((owner) => (
        <div key={owner.id} class="row">
          <span class="grow">
            Owner: <Exact text={owner.name} /> <code>{owner.id}</code>
          </span>
          {owner.session && <a href={sessionPath(owner.session)}>Session</a>}
          {owner.source !== "account" && (
            <IconButton
              icon={Trash2}
              label={`Remove ${owner.id}`}
              onClick={() => act("DELETE", `/owners/${encodeURIComponent(owner.id)}`)}
            />
          )}
        </div>
      ))}
      {pairing ? (
        <div class="notice">
          <p class="grow">
            Send <strong class="mono big">{pairing.code}</strong> from the phone before {moment(pairing.expires_at)}.{" "}
            {pairing.link && (
              <a href={pairing.link} target="_blank" rel="noreferrer">
                Open the chat
              </a>
            )}
          </p>
          <button onClick={() => act("DELETE", "/pairing")}>Cancel</button>
        </div>
      ) : (
        <div class="row">
          <button class={owners.length ? "" : "primary"} onClick={() => act("POST", "/pairing")}>
            Pair a phone
          </button>
          {!owners.length && <span class="muted small">Until then it answers nobody.</span>}
        </div>
      )}
      {dropped.length > 0 && (
        <Fold
          summary={`Dropped: ${counted(
            dropped.reduce((sum, each) => sum + each.count, 0),
            "message",
          )}`}
        >
          {dropped.map((each) => (
            <p key={each.sender + each.reason} class="small">
              <Exact text={each.name} /> <code>{each.sender}</code>{" "}
              <span class="tag">{each.reason.replace("_", " ")}</span>{" "}
              <span class="muted">
                {counted(each.count, "time")}, last <Ago time={each.time} />
              </span>
            </p>
          ))}
        </Fold>
      )}
    </div>
  );
}

function Delivery({ channel: { delivery, notices, owners, summary_at }, act }: { channel: Status; act: Act }) {
  return (
    <div class="stack tight">
      <Check value={notices} onChange={(wanted) => act("PATCH", "", { notices: wanted })}>
        Tell me there when any session needs me or finishes
      </Check>
      <SummaryTime time={summary_at} onChange={(time) => act("PATCH", "", { summary_at: time })} />
      <div class="row">
        {owners.length > 0 && (
          <button onClick={() => act("POST", "/test", undefined, "The test message is on its way.")}>
            Send a test message
          </button>
        )}
        <span class="facts">
          {delivery.last_sent_at && (
            <span>
              Last sent <Ago time={delivery.last_sent_at} />
            </span>
          )}
          {delivery.waiting > 0 && <span>{delivery.waiting} waiting</span>}
          {delivery.failed > 0 && <span class="bad">{delivery.failed} given up</span>}
        </span>
      </div>
      <Problem text={delivery.problem} />
    </div>
  );
}
