import { AppWindow, FileDiff, FolderTree, X, type LucideIcon } from "lucide-preact";
import type { Api, Session } from "../api/types";
import { openFiles } from "../files/open";
import { openPreview } from "../preview/open";
import { PullLink } from "../pulls/open";
import { budgetText } from "../spending/budget";
import { asideOf, closeAside } from "../state/aside";
import { hostTitle, projectOf, sessions, titleOf } from "../state/hub";
import { changesPath, closePanes, sessionPath, shownSessions } from "../state/router";
import { IconButton, Status } from "../ui/basics";
import { dollars, lastName, short, withTilde } from "../ui/format";
import { Menu } from "../ui/Menu";
import { Branch } from "./Branch";
import { commandsFor, openChangeModel } from "./commands";

export function Header({ session }: { session: Session }) {
  const { model, effort, agent } = session;
  const limit = budgetText(session.budget);
  const source = sessions.value.get(session.forked_from ?? "");
  return (
    <header class="pane-header of-session">
      <div class="grow">
        <h1>{titleOf(session)}</h1>
        <div class="facts">
          <Status session={session} />
          <button class="fact" title="Change model, effort or agent" onClick={() => openChangeModel(session)}>
            <span class="cut">
              {[hostTitle(session.host), model, effort && `${effort} effort`, agent && `agent ${agent}`]
                .filter(Boolean)
                .join(" · ")}
            </span>
          </button>
          <span class="place" title={withTilde(session.cwd)}>
            {lastName(projectOf(session))}
          </span>
          <Branch session={session} />
          <PullLink session={session} />
          {session.worktree && <span class="tag place">worktree</span>}
          {session.stranger && (
            <span
              class="tag caution"
              title="It gets none of your keys, and its control files and setup are the base's."
            >
              a stranger's code
            </span>
          )}
          {session.parent && (
            <a href={sessionPath(session.parent)} title={titleOf(sessions.value.get(session.parent))}>
              {session.worker?.task_class} worker
            </a>
          )}
          {source && (
            <a href={sessionPath(source.id)} title={`A fork of ${titleOf(source)}`}>
              fork
            </a>
          )}
          {session.routed && (
            <a href="/settings#routing" title="Its agent picks who does each request">
              routed
            </a>
          )}
          {session.channel && <span class="tag">from chat</span>}
          {session.schedule && <a href="/schedules">scheduled run</a>}
          {session.refuse_cards && <span class="tag">refuses cards</span>}
          {session.archived && <span class="tag">archived</span>}
          <Spending usage={session.usage} />
          {limit && <span title="Its spending limit, with its workers">limit {limit}</span>}
        </div>
      </div>
      <AsideButton session={session.id} title="Files" icon={FolderTree} onOpen={openFiles} />
      <AsideButton session={session.id} title="Preview" icon={AppWindow} onOpen={openPreview} />
      <a class="button quiet" href={changesPath(session.id)} aria-label="Changes">
        <FileDiff />
        <span class="roomy">Changes</span>
      </a>
      <Menu label="Session menu" commands={commandsFor(session)} />
      {shownSessions.value.length > 1 && (
        <IconButton icon={X} label="Close pane" onClick={() => closePanes(session.id)} />
      )}
    </header>
  );
}

function AsideButton(props: { session: string; title: string; icon: LucideIcon; onOpen: (session: string) => void }) {
  const { session, title, icon: Icon, onOpen } = props;
  const open = asideOf(session)?.title === title;
  return (
    <button
      class="quiet"
      aria-label={title}
      title={title}
      aria-pressed={open}
      onClick={() => (open ? closeAside : onOpen)(session)}
    >
      <Icon />
      <span class="roomy">{title}</span>
    </button>
  );
}

function Spending({ usage }: { usage: Api["Totals"] }) {
  const { input_tokens: input, output_tokens: output, cost, context_tokens: used, context_window: room } = usage;
  if (!input && !output) return null;
  const price = cost === null ? "This host gives no price." : "";
  return (
    <>
      <span title={`${input} in, ${usage.cached_tokens} of them cached; ${output} out. ${price}`}>
        {short(input + output)} tokens{cost ? ` · ${dollars(cost)}` : ""}
      </span>
      {used !== null && room ? (
        <span class="context" title={`${short(used)} of ${short(room)} tokens`}>
          <meter aria-label="Context used" value={used} max={room} high={room * 0.8} />
          {Math.round((100 * used) / room)}% context
        </span>
      ) : (
        used !== null && <span>{short(used)} in context</span>
      )}
    </>
  );
}
