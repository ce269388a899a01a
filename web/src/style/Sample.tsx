import type { JSX } from "preact";
import type { Api } from "../api/types";

export type Token = Api["StyleToken"];

function lookOf({ type, value, name }: Token): [string, JSX.CSSProperties] | null {
  if (type === "color") return ["fill", { background: value }];
  if (type === "gradient") return ["fill", { background: `linear-gradient(90deg, ${value})` }];
  if (type === "shadow") return ["tile", { boxShadow: value }];
  if (type === "border") return ["tile", { border: value }];
  if (type === "strokeStyle") return ["tile", { border: `3px ${value}` }];
  if (type === "fontFamily") return ["text", { fontFamily: value }];
  if (type === "fontWeight") return ["text", { fontWeight: value }];
  if (type === "typography") return ["text", { font: value }];
  if (type !== "dimension") return null;
  if (/radi|round|corner/i.test(name)) return ["corner", { borderTopLeftRadius: value }];
  if (/letter|tracking/i.test(name)) return ["text", { letterSpacing: value }];
  return /font|text|type/i.test(name) ? ["text", { fontSize: value }] : ["bar", { width: value }];
}

/** How a token looks. Its value always stands beside it in words. */
export function Sample({ token }: { token: Token }) {
  const [kind, style] = lookOf(token) ?? ["none", {}];
  return (
    <span class={`sample sample-${kind}`} aria-hidden="true">
      <span style={style}>{kind === "text" && "Aa"}</span>
    </span>
  );
}
