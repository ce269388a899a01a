import { Pencil } from "lucide-preact";
import { withQuery } from "../api/client";
import { ProjectPicker, useProject } from "../home/ProjectPicker";
import { openDialog } from "../shell/dialogs";
import { proposals } from "../state/proposals";
import { Ago, Empty, IconButton, Page, Problem } from "../ui/basics";
import { Fold } from "../ui/Fold";
import { groupBy, withTilde } from "../ui/format";
import { useLoaded, useReturns, useTask } from "../ui/hooks";
import { Markdown } from "../ui/Markdown";
import { Sentences } from "../ui/Sentences";
import { JsonDialog, PrinciplesDialog, RestoreDialog, TokenDialog } from "./dialogs";
import { Proposal } from "./Proposal";
import { Sample } from "./Sample";
import { seen, send, type Guide, type GuideProps } from "./saving";
import "./style.css";

const SOURCES = { saved: "Saved", accepted: "Accepted", restored: "Restored", outside: "From git or an editor" };

export function StylePage() {
  const waiting = proposals.value.map((each) => each.project);
  const [project, setProject] = useProject(waiting[0]);
  return (
    <Page title="Style guide" lead="The tokens and principles that agents design with. They propose, and you decide.">
      <div class="row">
        <ProjectPicker value={project} onChange={setProject} none="Choose a project" known={waiting} />
      </div>
      {project ? (
        <Contents key={project} project={project} />
      ) : (
        <Empty>Choose a project to see or start its guide: the colours, type and spacing that its pages keep to.</Empty>
      )}
    </Page>
  );
}

function Contents({ project }: { project: string }) {
  const version = [useReturns(), ...proposals.value.map((each) => each.id)].join();
  const { data: guide, problem, reload } = useLoaded<Guide>(withQuery("style-guide", { project }), version);
  const writing = useTask();
  if (!guide) return <Problem text={problem} />;
  const shared = { guide, reload };
  const write = () => writing.run(() => send("PATCH", "", { ...seen(guide), changes: {} }, reload));
  return (
    <>
      <Problem text={guide.problem ?? writing.problem} />
      <Sentences class="notice warning" texts={guide.notes} />
      {guide.proposals.length > 0 && (
        <section class="stack tight">
          <h2>Proposals</h2>
          {guide.proposals.map((each) => (
            <Proposal key={each.id} proposal={each} reload={reload} />
          ))}
        </section>
      )}
      {!guide.problem && (
        <div class="row">
          <button onClick={() => openDialog((props) => <TokenDialog {...shared} {...props} />)}>Add a token</button>
          <button onClick={() => openDialog((props) => <PrinciplesDialog {...shared} {...props} />)}>
            Edit principles
          </button>
          <button onClick={() => openDialog((props) => <JsonDialog {...shared} {...props} />)}>Edit as JSON</button>
          {guide.notes.length > 0 && <button onClick={write}>Write the files again</button>}
        </div>
      )}
      {guide.hand_written && (
        <Fold summary="Your DESIGN.md serves until you save a guide. It is never changed." open>
          <div class="box">
            <Markdown text={guide.hand_written} />
          </div>
        </Fold>
      )}
      {!(guide.guide || guide.hand_written || guide.problem) && (
        <Empty>No guide yet. Add a token, or ask an agent to propose a guide from your stylesheets.</Empty>
      )}
      {guide.principles.length > 0 && (
        <section class="stack tight">
          <h2>Principles</h2>
          <ul class="principles">
            {guide.principles.map((text) => (
              <li key={text}>{text}</li>
            ))}
          </ul>
        </section>
      )}
      <Tokens {...shared} />
      <Revisions {...shared} />
      <p class="muted small wrapped">
        Saving writes DESIGN.md, tokens.css, tokens.json and tailwind.css to <code>{withTilde(guide.folder)}</code>, for
        you to commit.
      </p>
    </>
  );
}

function Tokens(shared: GuideProps) {
  const groups = groupBy(shared.guide.tokens, ({ name }) => /^[^.]+(?=\.)/.exec(name)?.[0] ?? "Tokens");
  return groups.map(([group, tokens]) => (
    <section key={group} class="stack tight">
      <h2>{group}</h2>
      <ul class="list">
        {tokens.map((token) => (
          <li key={token.name} class="entry token">
            <Sample token={token} />
            <div class="grow">
              <strong>{token.name}</strong> {token.deprecated && <span class="tag">Deprecated</span>}
              <div class="mono small muted">
                {token.variable}: {token.declared}
              </div>
              {token.description && <div class="small">{token.description}</div>}
            </div>
            <IconButton
              icon={Pencil}
              label={`Edit ${token.name}`}
              onClick={() => openDialog((props) => <TokenDialog token={token} {...shared} {...props} />)}
            />
          </li>
        ))}
      </ul>
    </section>
  ));
}

function Revisions(shared: GuideProps) {
  if (!shared.guide.revisions.length) return null;
  return (
    <Fold summary="Revisions">
      <ul class="list">
        {shared.guide.revisions.map(({ number, source, note, created_at }) => (
          <li key={number} class="entry token">
            <div class="grow">
              <strong>
                {number}. {SOURCES[source]}
              </strong>{" "}
              <span class="muted small">
                <Ago time={created_at} />
              </span>
              {note && <div class="small">{note}</div>}
            </div>
            <button
              aria-label={`Restore revision ${number}`}
              onClick={() => openDialog((props) => <RestoreDialog number={number} {...shared} {...props} />)}
            >
              Restore…
            </button>
          </li>
        ))}
      </ul>
    </Fold>
  );
}
