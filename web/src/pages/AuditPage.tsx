import { useState } from "preact/hooks";
import { withQuery } from "../api/client";
import type { Api } from "../api/types";
import { canOverrule, Overrule, ReviewText } from "../reviewer/Reviewed";
import { outcomeOf } from "../session/ToolRow";
import { connection } from "../state/connection";
import { cards, hostTitle, newestFirst, sessions, titleOf } from "../state/hub";
import { address, go, sessionPath } from "../state/router";
import { Ago, Empty, Exact, ModeTag, Page, Problem } from "../ui/basics";
import { hostOptions, modeOptions, Select } from "../ui/fields";
import { Fold } from "../ui/Fold";
import { moment, toolName } from "../ui/format";
import { typing, useLoaded, useSettled } from "../ui/hooks";
import { Reason } from "../ui/Reason";
import { Outcome, TryCommand } from "./TryCommand";

const TYPED = { text: "Text", path: "Path", rule: "Rule or its id" };
const OUTCOMES = Object.entries({ allow: "Allowed", deny: "Refused", ask: "Asked", pending: "Waiting" });
const EFFECTS = ["read", "write", "execute", "network", "other"].map((effect): [string, string] => [effect, effect]);

/** The filters are in the address, so a search can be bookmarked. */
export function AuditPage() {
  const filters = Object.fromEntries(address.value.searchParams);
  const set = (name: string) => (value: string) =>
    go(withQuery("/audit", { ...filters, [name]: value }), { replace: true });
  const chosen: [string, string, [string, string][]][] = [
    ["outcome", "Outcome", OUTCOMES],
    ["effect", "Effect", EFFECTS],
    ["mode", "Mode", modeOptions],
    ["host", "Host", hostOptions()],
    ["session", "Session", newestFirst.value.map((session) => [session.id, titleOf(session)])],
  ];
  const search = useSettled(withQuery("audit", { ...filters, limit: 100 }));
  return (
    <Page wide title="Audit" lead="Every tool call of every session, and what the policy decided.">
      <TryCommand />
      <div class="filters" role="search">
        {Object.entries(TYPED).map(([name, label]) => (
          <input
            key={name}
            aria-label={label.split(" ")[0]}
            placeholder={label}
            value={filters[name] ?? ""}
            onInput={typing(set(name))}
          />
        ))}
        {chosen.map(([name, label, options]) => (
          <Select
            key={name}
            label={label}
            value={filters[name] ?? ""}
            onChange={set(name)}
            options={[["", `Any ${name}`], ...options]}
          />
        ))}
      </div>
      <div class="list decisions">
        <Decisions key={search} search={search} />
      </div>
    </Page>
  );
}

function Decisions({ search, before }: { search: string; before?: number }) {
  const reviewed = [...sessions.value.values()].flatMap((session) => Object.keys(session.with_reviewer));
  const version = [connection.value, ...cards.value.map((card) => card.id), ...reviewed].join();
  const { data, problem, reload } = useLoaded<Api["AuditPage"]>(
    before ? `${search}&before=${before}` : search,
    version,
  );
  const [more, setMore] = useState(false);
  return (
    <>
      <Problem text={problem} />
      {data?.decisions.length === 0 && (
        <Empty>
          {[...address.value.searchParams.values()].some(Boolean)
            ? "No decisions match."
            : "Nothing yet. Each read, edit and command of an agent shows here, with who allowed or refused it and why."}
        </Empty>
      )}
      {data?.decisions.map((entry) => (
        <Decision key={entry.seq} entry={entry} onChange={reload} />
      ))}
      {data?.next && more && <Decisions search={search} before={data.next} />}
      {data?.next && !more && (
        <button class="more" onClick={() => setMore(true)}>
          Show older
        </button>
      )}
    </>
  );
}

function Decision({ entry, onChange }: { entry: Api["AuditEntry"]; onChange: () => void }) {
  const exact = (
    <pre class="exact">
      <Exact text={[entry.command ?? (entry.title || entry.tool), ...entry.paths].join("\n")} />
    </pre>
  );
  const summary = (
    <>
      <Outcome outcome={entry.outcome} />
      <span class="tool">{toolName(entry.tool)}</span>
      <span class="subject grow">{entry.title}</span>
      {entry.review && <span class="tag">reviewed</span>}
      <span class="muted roomy">{entry.rule}</span>
      <span class="roomy">
        <ModeTag mode={entry.mode} />
      </span>
      <span class="muted when">
        <Ago time={entry.time} />
      </span>
    </>
  );
  return (
    <Fold summary={summary}>
      <div class="stack tight">
        {exact}
        <p>
          <Reason text={entry.reason} session={entry.session} />{" "}
          {entry.card && `The card was ${outcomeOf(entry.card)}.`}
        </p>
        {entry.review && (
          <p>
            <ReviewText review={entry.review} />{" "}
            {entry.card && canOverrule(entry.review, entry.card) && (
              <Overrule card={entry.card.id} done={entry.overruled} review={entry.review} onDone={onChange}>
                {exact}
              </Overrule>
            )}
          </p>
        )}
        <p class="muted small">
          {entry.tool} · {entry.effect} · rule {entry.rule} · {entry.mode} · {hostTitle(entry.host)} ·{" "}
          {moment(entry.time)} · <a href={sessionPath(entry.session)}>{titleOf(sessions.value.get(entry.session))}</a>
        </p>
      </div>
    </Fold>
  );
}
