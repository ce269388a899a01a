import { CircleDot, GitBranch, GitPullRequest } from "lucide-preact";
import { useState } from "preact/hooks";
import { withQuery } from "../api/client";
import type { Api } from "../api/types";
import type { DialogProps } from "../shell/dialogs";
import { Exact, HubText, Problem } from "../ui/basics";
import { FormDialog } from "../ui/Dialog";
import { Field } from "../ui/fields";
import { typing, useLoaded, useSettled } from "../ui/hooks";
import { startFrom, type Start } from "./start";

export function StartPicker({
  cwd,
  onChoose,
  onClose,
}: DialogProps & { cwd: string; onChoose: (start: Start) => void }) {
  const [typed, setTyped] = useState("");
  const search = useSettled(typed.trim().slice(0, 200), 120);
  const branches = useLoaded<Api["BranchList"]>(withQuery("branches", { cwd, search }));
  const github = useLoaded<Api["Topics"]>(withQuery("github/topics", { cwd }));
  const all = github.data?.topics ?? [];
  const topics = all.filter(({ number, title }) => `#${number} ${title}`.toLowerCase().includes(search.toLowerCase()));
  const names = branches.data?.branches ?? [];
  const choose = (start: Start) => {
    onClose();
    onChoose(start);
  };
  const chooseTyped = () => {
    const start = startFrom(typed, names);
    return Promise.resolve(onChoose({ ...start, title: all.find(({ number }) => `#${number}` === start.name)?.title }));
  };
  return (
    <FormDialog title="Start from" action="Use this" onClose={onClose} onSubmit={chooseTyped}>
      <Field label="Branch, issue or pull request">
        <input
          required
          pattern=".*\S.*"
          class="mono"
          spellcheck={false}
          placeholder="origin/main, #12 or a URL"
          value={typed}
          onInput={typing(setTyped)}
        />
      </Field>
      <Problem text={branches.problem} />
      <div class="options framed starts" role="group" aria-label="Branches">
        {names.map((name) => (
          <button key={name} type="button" onClick={() => choose({ kind: "branch", name })}>
            <GitBranch />{" "}
            <span class="cut">
              <Exact text={name} />
            </span>
            {name === branches.data?.current && <span class="tag">current</span>}
          </button>
        ))}
        {branches.data && !names.length && (
          <p class="padded muted">{search ? "No branch matches." : "It has no branches."}</p>
        )}
        {!!branches.data?.more && <p class="padded muted">{branches.data.more} more. Type to narrow them.</p>}
      </div>
      {topics.length > 0 ? (
        <div class="options framed starts" role="group" aria-label="Issues and pull requests">
          {topics.map(({ kind, number, title, author }) => (
            <button key={number} type="button" onClick={() => choose({ kind: "topic", name: `#${number}`, title })}>
              {kind === "pull" ? <GitPullRequest /> : <CircleDot />}
              <span class="unseen">{kind === "pull" ? "Pull request" : "Issue"}</span> #{number}{" "}
              <span class="cut">{title}</span> <span class="muted small">{author}</span>
            </button>
          ))}
        </div>
      ) : (
        <p class="muted small" role="status">
          <HubText
            text={github.problem ?? (github.loading ? "Asking GitHub…" : "No open issue or pull request matches.")}
          />
        </p>
      )}
    </FormDialog>
  );
}
