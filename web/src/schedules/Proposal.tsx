import type { Api } from "../api/types";
import { Exact } from "../ui/basics";
import { Fragment } from "preact";

const LABELS: Record<string, string> = { cwd: "project" };

/** The schedule on an agent's card. Every field shows, whatever it is, since allowing the card saves them all. */
export function Proposal({ permission }: { permission: Api["Permission"] }) {
  const { text, ...rest } = permission.input;
  const inWords = (value: unknown): string =>
    Array.isArray(value) ? value.map(inWords).join("\n") : typeof value === "string" ? value : JSON.stringify(value);
  return (
    <>
      <pre class="exact">
        <Exact text={inWords(text ?? "")} />
      </pre>
      <dl class="proposal small">
        {Object.entries(rest)
          .filter(([, value]) => value !== null)
          .map(([name, value]) => (
            <Fragment key={name}>
              <dt>{LABELS[name] ?? name.replaceAll("_", " ")}</dt>
              <dd>
                <Exact text={inWords(value)} />
              </dd>
            </Fragment>
          ))}
      </dl>
    </>
  );
}
