import { about } from "../state/hub";
import { machine } from "../state/machine";
import { useMachine, useSession } from "../state/others";
import { HubText } from "./basics";

/** Only where a path begins, so that one elsewhere cannot pass for one in the workspace. */
function shortened(text: string, folder: string | undefined, short: string): string {
  if (!folder || folder === "/") return text;
  const literal = folder.replace(/[^\w/]/g, "\\$&");
  return text.replace(new RegExp(`(?<=^|[\\s\`])${literal}/(?=[^\\s\`])`, "g"), short);
}

/** The policy's reason, with its verdict in bold and its paths as short as they can be. */
export function Reason({ text, session }: { text: string; session?: string }) {
  const home = useMachine() === machine ? about.value?.home : undefined;
  const brief = shortened(shortened(text, useSession(session ?? "")?.cwd, ""), home, "~/");
  const verdict = /^Refused in \S+ mode:/.exec(brief)?.[0] ?? "";
  return (
    <>
      {verdict && <strong>{verdict}</strong>}
      <HubText text={brief.slice(verdict.length)} />
    </>
  );
}
