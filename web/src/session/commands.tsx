/** What a session's menu offers. The palette offers the same. */

import { call } from "../api/client";
import type { Session } from "../api/types";
import { openFork, openRewind, openUndo } from "../history/open";
import { openNewPull, openPush, pullOf } from "../pulls/open";
import { openDialog } from "../shell/dialogs";
import { OpenBeside } from "../shell/Picker";
import { openRefuseCards, openSpending } from "../spending/open";
import { change, compact } from "../state/actions";
import { hasEnded } from "../state/hub";
import { go, MAX_PANES, pullPath, shownSessions } from "../state/router";
import { reportFailure } from "../state/toasts";
import { openDelete } from "../storage/open";
import { download } from "../storage/download";
import type { Command } from "../ui/Menu";
import { findIn } from "./find";
import { ChangeModel, DispatchDialog, HandBackDialog, MoveDialog, PortsDialog, Rename } from "./dialogs";
import { archive } from "./queue";

export const openChangeModel = (session: Session) =>
  openDialog((props) => <ChangeModel session={session} {...props} />);

/** What can be done with a session's work. Compare offers these for each attempt. */
export function nextSteps(session: Session): Command[] {
  const { id, parent, worktree } = session;
  if (hasEnded(session) || (worktree && worktree.state !== "open")) return [];
  const commands = [
    { label: "Run the project's check", run: () => reportFailure(call("POST", `sessions/${id}/check`, {})) },
    !!parent &&
      !!worktree && {
        label: "Have it reviewed",
        run: () => openDialog((props) => <DispatchDialog parent={parent} about={id} {...props} />),
      },
    { label: "Push", run: () => openPush(session) },
    pullOf(session)
      ? { label: "Show the pull request", run: () => go(pullPath(id)) }
      : { label: "Open a pull request", run: () => openNewPull(session) },
  ];
  return commands.filter((command) => command !== false);
}

export function commandsFor(session: Session): Command[] {
  const { id, parent, rewound } = session;
  const roomBeside = shownSessions.value.length < MAX_PANES && matchMedia("(min-width: 1000px)").matches;
  const groups: (Command | false)[][] = [
    [
      { label: "Find in this session", run: () => findIn(id) },
      { label: "Rename", run: () => openDialog((props) => <Rename session={session} {...props} />) },
      session.archived
        ? { label: "Unarchive", run: () => reportFailure(change(id, { archived: false })) }
        : { label: "Archive", run: () => reportFailure(archive(id)) },
      { label: "Show its decisions", run: () => go(`/audit?session=${id}`) },
      roomBeside && { label: "Open another beside it", run: () => openDialog((props) => <OpenBeside {...props} />) },
    ],
    [
      !hasEnded(session) && { label: "Rewind the last turn", hint: "/undo", run: () => reportFailure(openRewind(id)) },
      !hasEnded(session) &&
        rewound !== null && { label: "Undo the rewind", hint: "/redo", run: () => openUndo(id, rewound) },
      !session.worker && { label: "Fork", hint: "/fork", run: () => openFork(id) },
      !hasEnded(session) &&
        !session.worker && {
          label: "Compact the conversation",
          hint: "/compact",
          run: () => reportFailure(compact(id)),
        },
    ],
    [
      !session.moved_to && {
        label: "Dispatch a worker",
        run: () => openDialog((props) => <DispatchDialog parent={id} {...props} />),
      },
      ...nextSteps(session),
    ],
    [
      { label: "Change model, effort or agent", run: () => openChangeModel(session) },
      !hasEnded(session) &&
        !session.worker && {
          label: session.routed ? "Stop routing requests" : "Route each request",
          run: () => reportFailure(change(id, { routed: !session.routed })),
        },
      !hasEnded(session) && {
        label: "Ports",
        run: () => openDialog((props) => <PortsDialog session={session} {...props} />),
      },
      !hasEnded(session) && { label: "Spending limits", run: () => openSpending(session) },
      !hasEnded(session) && !session.refuse_cards && { label: "Refuse all cards", run: () => openRefuseCards(session) },
    ],
    [
      !session.moved_to &&
        !parent && {
          label: "Move to another host",
          run: () => openDialog((props) => <MoveDialog id={id} {...props} />),
        },
      !hasEnded(session) && {
        label: "Hand back to the terminal",
        run: () => openDialog((props) => <HandBackDialog session={session} {...props} />),
      },
      { label: "Export as Markdown", run: () => reportFailure(download(id, "markdown")) },
      { label: "Export as JSON", run: () => reportFailure(download(id, "json")) },
    ],
    [{ label: "Delete", run: () => openDelete(id) }],
  ];
  return groups.flatMap((group, place) =>
    group
      .filter((command) => command !== false)
      .map((command, index) => ({ ...command, startsGroup: place > 0 && index === 0 })),
  );
}
