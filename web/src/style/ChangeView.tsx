import { ArrowRight } from "lucide-preact";
import type { Api } from "../api/types";
import { Exact } from "../ui/basics";
import { Diff } from "../ui/Diff";
import { Fold } from "../ui/Fold";
import { Sample, type Token } from "./Sample";

function Side({ token, absent }: { token: Token | null; absent: string }) {
  if (!token) return <span class="muted small">{absent}</span>;
  return (
    <span class="token-side">
      <Sample token={token} />
      <span class="mono small">{token.value}</span>
    </span>
  );
}

/** Swatches before and after, and the diff of tokens.json. */
export function ChangeView({ change }: { change: Api["StyleChange"] }) {
  const { tokens, principles_added: added, principles_removed: removed, diff } = change;
  if (!diff) return <p class="muted">It changes nothing in the guide as it is now.</p>;
  const principles = [...removed.map((text) => ["Drops", text]), ...added.map((text) => ["Adds", text])];
  return (
    <>
      <ul class="stack tight token-changes">
        {tokens.map(({ name, before, after }) => (
          <li key={name}>
            <span>
              <strong>{name}</strong>
              {after?.description && <span class="muted small"> {after.description}</span>}
            </span>
            <span class="row">
              <Side token={before} absent="New" />
              <ArrowRight role="img" aria-label="becomes" />
              <Side token={after} absent="Removed" />
            </span>
          </li>
        ))}
        {principles.map(([verb, text = ""]) => (
          <li key={text}>
            <strong>{verb} a principle</strong>
            <span>
              <Exact text={text} />
            </span>
          </li>
        ))}
      </ul>
      <Fold summary="Diff of tokens.json" open={diff.split("\n").length < 40}>
        <div class="file">
          <Diff diff={diff} path="tokens.json" />
        </div>
      </Fold>
    </>
  );
}
