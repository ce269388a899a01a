import { Palette } from "lucide-preact";
import type { Api } from "../api/types";
import { projectOf, sessions, successorOf, topOf } from "../state/hub";
import { proposals, stylePath } from "../state/proposals";
import { excerpt, groupBy, lastName } from "../ui/format";

function isFrom(session: string, proposer: string | null): boolean {
  const from = proposer ? sessions.value.get(successorOf(proposer) ?? proposer) : undefined;
  const top = from && topOf(from).id;
  return from?.id === session || (!!top && (successorOf(top) ?? top) === session);
}

const wordsFor = (open: Api["StyleProposals"]["proposals"]) =>
  open.length > 1 ? `${open.length} proposals` : excerpt(open[0]?.reason ?? "", 120);

/** Open changes to a style guide: those of one session and its workers, or with none given, all. */
export function Proposals({ session }: { session?: string }) {
  const open = proposals.value.filter((each) => !session || isFrom(session, each.session));
  return groupBy(open, (each) => each.project).map(([project, members]) => (
    <p key={project} class="notice">
      <Palette />
      <span class="grow">
        <strong>Style guide{!session && ` of ${lastName(project)}`}:</strong> {wordsFor(members)}
      </span>
      <a class="button" href={stylePath(project)}>
        Review
      </a>
    </p>
  ));
}

/** In the transcript, in place of the hub's words, which name a command for a terminal. */
export function Proposed({ event }: { event: Api["Notice"] }) {
  const session = sessions.value.get(event.session);
  const project =
    proposals.value.find(({ id }) => id === event.style_proposal)?.project ?? (session && projectOf(session));
  return (
    <p class="remark">
      <span>
        Proposed a change to the <a href={stylePath(project ?? "")}>style guide</a>
      </span>
    </p>
  );
}
