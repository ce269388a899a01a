/** The calls of bridge's own tools whose cards say more than their arguments do. */

import { Fragment } from "preact";
import type { Api } from "../api/types";
import { Origin } from "../memory/Origin";
import { Exact, Problem } from "../ui/basics";
import { hubToolOf } from "../ui/format";
import { useLoaded } from "../ui/hooks";

const inWords = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));

const ON_A_PAGE: Record<string, string> = {
  click: "Click this on the page?",
  hover: "Point at this on the page?",
  type: "Type this into the page?",
  press: "Press this key on the page?",
  evaluate: "Run this script in the page?",
  screenshot: "Save a screenshot?",
};

/** A tool that asks again while it runs goes by its bare name. A foreign tool must not pass for one of ours. */
function toolOf({ tool, rule }: Api["Permission"]): string | undefined {
  if (rule === "mcp-other") return undefined;
  return hubToolOf(tool) ?? (/^(memory|browser|peer)/.test(rule) ? tool : undefined);
}

export function hubHeading(permission: Api["Permission"]): string | undefined {
  const { input, rule } = permission;
  const everywhere = rule === "memory-for-all" ? " for all projects" : "";
  switch (toolOf(permission)) {
    case "remember":
      return `Remember this${everywhere}?`;
    case "forget":
      return `Forget this${everywhere}?`;
    case "peer_ask":
      return "Send this to a peer?";
    case "browser":
      return ON_A_PAGE[String(input.action)] ?? "Use the browser?";
  }
}

/** Every argument shows, whatever it is. The text comes first and as it would be sent, with no JSON escapes. */
export function HubCall({ permission }: { permission: Api["Permission"] }) {
  const { text, ...rest } = permission.input;
  const given = Object.entries(rest).filter(([, value]) => value !== null);
  return (
    <>
      {text !== undefined && text !== null && (
        <pre class="exact">
          <Exact text={inWords(text)} />
        </pre>
      )}
      {given.length > 0 && (
        <dl class="proposal small">
          {given.map(([name, value]) => (
            <Fragment key={name}>
              <dt>
                <Exact text={name.replaceAll("_", " ")} />
              </dt>
              <dd>
                <Exact text={inWords(value)} />
              </dd>
            </Fragment>
          ))}
        </dl>
      )}
      {toolOf(permission) === "forget" && <Forgotten id={inWords(rest.id ?? "")} shown={text} />}
    </>
  );
}

function Forgotten({ id, shown }: { id: string; shown: unknown }) {
  const { data, problem } = useLoaded<Api["Memory"]>(/^[\w-]+$/.test(id) ? `memories/${id}` : null);
  if (!data) return <Problem text={problem} />;
  return (
    <>
      {data.text !== shown && (
        <pre class="exact">
          <Exact text={data.text} />
        </pre>
      )}
      <Origin memory={data} />
    </>
  );
}
