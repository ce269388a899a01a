import { Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Api } from "../api/types";
import { openDialog } from "../shell/dialogs";
import { sessions, titleOf } from "../state/hub";
import { isRemote, machine } from "../state/machine";
import { sessionPath } from "../state/router";
import { Ago, HubText, IconButton, Page, Problem } from "../ui/basics";
import { size, withTilde } from "../ui/format";
import { useLoaded } from "../ui/hooks";
import { BackupForm } from "./BackupForm";
import { openDelete } from "./open";
import { PruneDialog } from "./PruneDialog";

const FIRST_SESSIONS = 10;

export function StoragePage() {
  const { data, problem, reload } = useLoaded<Api["DiskUse"]>("storage", sessions.value.size);
  return (
    <Page title="Storage" lead={`What bridge keeps on ${machine || "the hub's machine"}.`}>
      <Problem text={problem} />
      {!data && !problem && <p role="status">Measuring…</p>}
      {data && (
        <>
          <Parts use={data} />
          <section class="stack tight">
            <div class="row">
              <h2 class="grow">Pruning</h2>
              <button onClick={() => openDialog((props) => <PruneDialog onDone={reload} {...props} />)}>
                Prune now…
              </button>
            </div>
            <p class="muted outcome">
              <HubText text={data.rule} />
            </p>
          </section>
          {!isRemote && <BackupForm />}
          <Largest uses={data.sessions.filter((use) => sessions.value.has(use.session))} />
        </>
      )}
    </Page>
  );
}

const Parts = ({ use: { bytes, folder, free, parts } }: { use: Api["DiskUse"] }) => (
  <section class="stack tight">
    <p>
      <span class="big">{size(bytes)}</span>{" "}
      <span class="muted">
        in <code>{withTilde(folder)}</code>, with {size(free)} free on its disk
      </span>
    </p>
    <ul class="list" aria-label="Disk use by kind">
      {parts
        .filter((part) => part.bytes > 0)
        .map((part) => (
          <li key={part.kind} class="entry">
            <span class="grow">{part.title}</span>
            <span class="share">
              <span style={{ width: `${(100 * part.bytes) / bytes}%` }} />
            </span>
            <span class="amount">{size(part.bytes)}</span>
          </li>
        ))}
    </ul>
  </section>
);

function Largest({ uses }: { uses: Api["SessionUse"][] }) {
  const [limit, setLimit] = useState(FIRST_SESSIONS);
  if (!uses.length) return null;
  return (
    <section class="stack tight">
      <h2>Sessions, largest first</h2>
      <ul class="list" aria-label="Disk use by session">
        {uses.slice(0, limit).map(({ session, updated_at, bytes }) => {
          const title = titleOf(sessions.value.get(session));
          return (
            <li key={session} class="entry">
              <a class="cut grow" href={sessionPath(session)}>
                {title}
              </a>
              <span class="muted small roomy">
                <Ago time={updated_at} />
              </span>
              <span class="amount">{size(bytes)}</span>
              <IconButton icon={Trash2} label={`Delete ${title}`} onClick={() => openDelete(session)} />
            </li>
          );
        })}
      </ul>
      {uses.length > limit && (
        <button class="more" onClick={() => setLimit(limit * 5)}>
          Show more: {uses.length - limit} left
        </button>
      )}
    </section>
  );
}
