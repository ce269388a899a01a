/** What an agent writes is untrusted. Its HTML is shown as text, its images as links, and the result is sanitised. */

import purifier from "dompurify";
import { Marked, type Token, type Tokens, type TokensList } from "marked";
import { useContext, useEffect, useMemo, useRef } from "preact/hooks";
import { LinkedSession } from "../files/FileLinks";
import { linkFiles } from "../files/linking";
import { Code } from "./Code";

// The parser takes quadratic time on some input, so a huge message is shown plain.
const MAX_PARSED = 200_000;

const escaped = (text: string) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

const ON_THE_WEB = /^(https?:\/\/|mailto:)/i;

const markdown = new Marked({
  breaks: true,
  // Without these, `<div>` in a sentence would start HTML, which ends the Markdown around it.
  tokenizer: { html: () => undefined, tag: () => undefined },
  renderer: {
    image: ({ href, text }) =>
      `<a ${ON_THE_WEB.test(href) ? "href" : "data-file"}="${escaped(href)}">Image: ${escaped(text || href)}</a>`,
    // Any other target leads nowhere until the hub has found it to be a file.
    link({ href, tokens }) {
      return !ON_THE_WEB.test(href) && `<a data-file="${escaped(href)}">${this.parser.parseInline(tokens)}</a>`;
    },
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    // The page has the first two levels.
    heading({ tokens, depth }) {
      const tag = `h${Math.min(depth + 2, 6)}`;
      return `<${tag}>${this.parser.parseInline(tokens)}</${tag}>`;
    },
  },
});

const SAFE = {
  ALLOWED_TAGS: "a blockquote br code del em h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul".split(
    " ",
  ),
  ALLOWED_ATTR: ["href", "start", "align", "data-file"],
  ADD_URI_SAFE_ATTR: ["start", "align", "data-file"],
  ALLOWED_URI_REGEXP: ON_THE_WEB,
  ALLOW_DATA_ATTR: false,
  ALLOW_ARIA_ATTR: false,
};

purifier.addHook("afterSanitizeAttributes", (node) => {
  if (node.hasAttribute("href")) {
    node.setAttribute("title", node.getAttribute("href") ?? "");
    node.setAttribute("target", "_blank");
    node.setAttribute("rel", "noopener noreferrer");
  }
  if (node.matches("pre, table")) node.setAttribute("tabindex", "0");
});

function lexed(text: string): Token[] | null {
  try {
    return text.length <= MAX_PARSED ? markdown.lexer(text) : null;
  } catch {
    return null; // nested too deeply
  }
}

/** More text can still change the last blocks, as when it turns a paragraph into a table. */
const UNSETTLED_TOKENS = 4;

/** While text grows, only its end is read again. The finished text is read whole, which resolves late link targets. */
function useTokens(text: string, growing: boolean): Token[] | null {
  const settled = useRef({ text: "", tokens: [] as Token[] });
  return useMemo(() => {
    if (!growing || text.length > MAX_PARSED) return lexed(text);
    const known = text.startsWith(settled.current.text) ? settled.current : { text: "", tokens: [] };
    const rest = lexed(text.slice(known.text.length));
    if (!rest) return null;
    const done = rest.slice(0, -UNSETTLED_TOKENS);
    settled.current = {
      text: known.text + done.map((token) => token.raw).join(""),
      tokens: [...known.tokens, ...done],
    };
    return [...known.tokens, ...rest];
  }, [text, growing]);
}

export function Formatted({ text, growing = false }: { text: string; growing?: boolean }) {
  const tokens = useTokens(text, growing);
  const session = useContext(LinkedSession);
  return (
    // Half of a path may name another file, so links wait for the whole text.
    <LinkedSession.Provider value={growing ? null : session}>
      <div class="markdown">{tokens ? <Blocks tokens={tokens} /> : <p class="plain">{text}</p>}</div>
    </LinkedSession.Provider>
  );
}

function Blocks({ tokens }: { tokens: Token[] }) {
  const shown = tokens.filter((token) => token.type !== "space" && token.type !== "def");
  const links = Object.keys((tokens as Partial<TokensList>).links ?? {}).length;
  return shown.map((token, index) => <Block key={index} token={token} links={links} />);
}

const holdsCode = (item: Tokens.ListItem) => item.tokens.some((token) => token.type === "code");

function Block({ token, links }: { token: Token; links: number }) {
  // A block is built again only if its text changed, or a link in it may have gained a target.
  // eslint-disable-next-line hooks/exhaustive-deps
  return useMemo(() => drawn(token), [token.raw, links]);
}

function drawn(token: Token) {
  if (token.type === "code") {
    const { text, lang } = token as Tokens.Code;
    return <Code code={text} language={lang?.split(/\s/)[0]} />;
  }
  if (token.type === "list" && (token as Tokens.List).items.some(holdsCode)) {
    const { ordered, start, items } = token as Tokens.List;
    const entries = items.map((item, index) => (
      <li key={index}>
        <Blocks tokens={item.tokens} />
      </li>
    ));
    return ordered ? <ol start={Number(start) || 1}>{entries}</ol> : <ul>{entries}</ul>;
  }
  return <Prose html={purifier.sanitize(markdown.parser([token]), SAFE)} />;
}

function Prose({ html }: { html: string }) {
  const block = useRef<HTMLDivElement>(null);
  const session = useContext(LinkedSession);
  useEffect(() => {
    let wanted = true;
    if (session && block.current) void linkFiles(block.current, session, () => wanted);
    return () => void (wanted = false);
  }, [html, session]);
  return <div ref={block} dangerouslySetInnerHTML={{ __html: html }} />;
}
