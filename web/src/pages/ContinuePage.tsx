import { useState } from "preact/hooks";
import type { Api, Mode } from "../api/types";
import { ProjectHeading } from "../home/SessionList";
import { create } from "../state/actions";
import { about, hostTitle } from "../state/hub";
import { go, sessionPath } from "../state/router";
import { Ago, Empty, Page, Problem } from "../ui/basics";
import { modeChoices, Select } from "../ui/fields";
import { groupBy } from "../ui/format";
import { typing, useLoaded, useTask } from "../ui/hooks";

export function ContinuePage() {
  const { data, problem } = useLoaded<Api["ConversationList"]>("conversations");
  const [text, setText] = useState("");
  const [chosen, setMode] = useState<Mode>();
  const mode = chosen ?? about.value?.default_mode ?? "ask";
  const shown = data?.conversations.filter(({ title, cwd, host }) =>
    `${title} ${cwd} ${hostTitle(host)}`.toLowerCase().includes(text.trim().toLowerCase()),
  );
  return (
    <Page
      title="Continue"
      lead="Conversations that began in a host's own terminal. Close one there before you go on here."
    >
      <div class="row">
        <input
          class="grow"
          type="search"
          aria-label="Filter"
          placeholder="Filter"
          value={text}
          onInput={typing(setText)}
        />
        <span class="muted">Continue in</span>
        <Select label="Mode" value={mode} onChange={setMode} options={modeChoices()} />
      </div>
      <Problem text={problem} />
      {shown?.length === 0 && (
        <Empty>
          {text.trim()
            ? "Nothing matches."
            : "No conversations were found. Those that you start in a host's own terminal show here, to go on with their history."}
        </Empty>
      )}
      {groupBy(shown ?? [], (past) => past.cwd).map(([cwd, members]) => (
        <div key={cwd} class="stack tight">
          <ProjectHeading path={cwd} />
          <ul class="list">
            {members.map((past) => (
              <Past key={past.host + past.id} past={past} mode={mode} />
            ))}
          </ul>
        </div>
      ))}
    </Page>
  );
}

function Past({ past, mode }: { past: Api["PastConversation"]; mode: Mode }) {
  const task = useTask();
  const carryOn = async () =>
    go(sessionPath((await create({ host: past.host, cwd: past.cwd, conversation: past.id, mode })).id));
  return (
    <li class="entry">
      <div class="grow">
        <p class="cut">{past.title}</p>
        <p class="muted small">
          {hostTitle(past.host)} · <Ago time={past.updated_at} />
        </p>
        <Problem text={task.problem} />
      </div>
      <button aria-label={`Continue ${past.title}`} aria-busy={task.busy} onClick={() => task.run(carryOn)}>
        Continue
      </button>
    </li>
  );
}
