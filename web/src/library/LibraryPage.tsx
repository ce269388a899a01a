import { RefreshCw } from "lucide-preact";
import { useState } from "preact/hooks";
import { withQuery } from "../api/client";
import type { Api } from "../api/types";
import { ProjectPicker, useProject } from "../home/ProjectPicker";
import { hostTitle } from "../state/hub";
import { Empty, IconButton, Page, Problem } from "../ui/basics";
import { typing, useLoaded } from "../ui/hooks";
import { Sentences } from "../ui/Sentences";
import { ItemRow, ServerRow } from "./rows";
import "./library.css";

const KINDS: Record<Api["LibraryItem"]["kind"], string> = {
  instructions: "Instructions",
  command: "Commands",
  skill: "Skills",
  subagent: "Subagents",
};

export function LibraryPage() {
  const [project, show] = useProject();
  const [filter, setFilter] = useState("");
  const [round, setRound] = useState(0);
  return (
    <Page
      title="Library"
      lead="What you have set up for any host, which hosts get it, and why. No host's files are edited."
    >
      <div class="row library-tools">
        <input
          class="grow roomy-field"
          type="search"
          aria-label="Filter"
          placeholder="Filter"
          value={filter}
          onInput={typing(setFilter)}
        />
        <ProjectPicker value={project} onChange={show} />
        <IconButton icon={RefreshCw} label="Read the files again" onClick={() => setRound(round + 1)} />
      </div>
      <Contents key={project} project={project} filter={filter.trim().toLowerCase()} round={round} />
    </Page>
  );
}

function Contents({ project, filter, round }: { project: string; filter: string; round: number }) {
  const library = useLoaded<Api["LibraryListing"]>(withQuery("library", { project }), round);
  const mcp = useLoaded<Api["ServerList"]>(withQuery("mcp-servers", { project }), round);
  const matches = (each: { name: string; source: string; file: string; description?: string }) =>
    `/${each.name} ${each.description ?? ""} ${hostTitle(each.source)} ${each.file}`.toLowerCase().includes(filter);
  const items = library.data?.items.filter(matches) ?? [];
  const servers = mcp.data?.servers.filter(matches) ?? [];
  const problems = [...new Set([...(library.data?.problems ?? []), ...(mcp.data?.problems ?? [])])];
  // Both at once, or the later one would push the other's buttons from under the pointer.
  if ([library, mcp].some(({ data, problem }) => !data && !problem)) return <Empty>Reading the files…</Empty>;
  const problem = library.problem ?? mcp.problem;
  return (
    <>
      <Problem text={problem} />
      <Sentences class="notice warning" heading="Not loaded" texts={problems} />
      {!problem && !items.length && !servers.length && (
        <Empty>
          {filter
            ? "Nothing matches."
            : "Nothing yet. A command, skill or instruction file that you write for any host shows here."}
        </Empty>
      )}
      {servers.length > 0 && (
        <section class="stack tight">
          <h2>MCP servers</h2>
          <p class="muted small">
            A server reaches other hosts only once you share it. Its keys go along, and its calls pass the gate.
          </p>
          <ul class="list library">
            {servers.map((server) => (
              <ServerRow
                key={[server.source, server.scope, server.file, server.name].join()}
                server={server}
                project={project}
                onChanged={mcp.reload}
              />
            ))}
          </ul>
        </section>
      )}
      {Object.entries(KINDS).map(([kind, title]) => {
        const members = items.filter((item) => item.kind === kind);
        return (
          members.length > 0 && (
            <section key={kind} class="stack tight">
              <h2>{title}</h2>
              <ul class="list library">
                {members.map((item) => (
                  <ItemRow key={[item.source, item.file, item.name].join()} item={item} />
                ))}
              </ul>
            </section>
          )
        );
      })}
    </>
  );
}
