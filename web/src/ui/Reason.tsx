import { about, sessions } from "../state/hub";
import { HubText } from "./basics";

/** Only where a path begins, so that one elsewhere cannot pass for one in the workspace. */
function shortened(text: string, folder: string | undefined, short: string): string {
  if (!folder || folder === "/") return text;
  const literal = folder.replace(/[^\w/]/g, "\\$&");
  return text.replace(new RegExp(`(?<=^|[\\s\`])${literal}/(?=[^\\s\`])`, "g"), short);
}

/** The policy's reason, with its verdict in bold and its paths as short as they can be. */
export function Reason({ text, session }: { text: string; session?: string }) {
  const brief = shortened(shortened(text, sessions.value.get(session ?? "")?.cwd, ""), about.value?.home, "~/");
  const verdict = /^Refused in \S+ mode:/.exec(brief)?.[0] ?? "";
  return (
    <>
      {verdict && <strong>{verdict}</strong>}
      <HubText text={brief.slice(verdict.length)} />
    </>
  );
}
