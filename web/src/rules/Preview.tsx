import type { Api } from "../api/types";
import { sessionPath } from "../state/router";
import { Ago, Exact, HubText } from "../ui/basics";
import { lastName, withTilde } from "../ui/format";
import { useSettled } from "../ui/hooks";
import { useAnswer } from "./hooks";

const MAX_SHOWN = 5;

/** What a rule would catch, while it is being typed. */
export function Preview({ rule }: { rule: Api["NewRule"] }) {
  const settled = JSON.parse(useSettled(JSON.stringify(rule), 300)) as Api["NewRule"];
  const { data, problem } = useAnswer<Api["RulePreview"]>("rules/preview", settled);
  if (problem) {
    return (
      <p class="notice warning">
        <HubText text={problem} />
      </p>
    );
  }
  if (!data) return <p class="muted small">Looking for what it would catch…</p>;
  const moreFiles = data.files.slice(MAX_SHOWN).length + data.more_files;
  return (
    <dl class="rule-preview small">
      <dt>Means</dt>
      <dd>
        {data.rule.understood.map((meaning) => (
          <p key={meaning}>
            <HubText text={meaning} />
          </p>
        ))}
        {data.exists && <p class="muted">You have this rule already.</p>}
      </dd>
      {data.folders.length > 0 && (
        <>
          <dt>Files</dt>
          <dd>
            {data.files.slice(0, MAX_SHOWN).map((path) => (
              <p key={path} class="mono">
                <Exact text={withTilde(path)} />
              </p>
            ))}
            {moreFiles > 0 && <p class="muted">and {moreFiles.toLocaleString()} more</p>}
            {!data.files.length && <p class="muted">None now in {data.folders.map(lastName).join(", ")}.</p>}
          </dd>
        </>
      )}
      <dt>Recent calls</dt>
      <dd>
        {data.calls.slice(0, MAX_SHOWN).map(({ session, time, title }) => (
          <p key={title}>
            <a class="mono" href={sessionPath(session)}>
              <Exact text={title} />
            </a>{" "}
            <span class="muted">
              <Ago time={time} />
            </span>
          </p>
        ))}
        {!data.calls.length && <p class="muted">None of them.</p>}
      </dd>
    </dl>
  );
}
