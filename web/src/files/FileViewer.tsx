import { ArrowLeft, AtSign, Copy, SquareArrowOutUpRight } from "lucide-preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Api } from "../api/types";
import { draftOf } from "../session/drafts";
import { hasEnded, sessions } from "../state/hub";
import { reportFailure, say } from "../state/toasts";
import { Empty, Exact, IconButton, Problem } from "../ui/basics";
import { size } from "../ui/format";
import { highlighterFor, type Highlight } from "../ui/highlighter";
import { useLoaded } from "../ui/hooks";
import { inEditor } from "./editor";
import { mentionOf, written, type Place } from "./places";
import type { Browsing } from "./state";

/** Colouring blocks the page, and some grammars are slow on minified code. */
const MAX_COLOURED = 200_000;
const MAX_COLOURED_LINE = 2000;
/** As in files.css. Lines never wrap, so a line's place follows from its number. */
const LINE_PIXELS = 20;
// Control and direction characters, with which code could read as other code.
const HIDDEN = /(?![\n\t])[\p{Cc}\p{Zl}\p{Zp}\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;

interface Shown {
  browsing: Browsing;
  place: Place & { scroll: boolean };
}

export function FileViewer({ browsing, place, version }: Shown & { version: string }) {
  const { data, problem } = useLoaded<Api["FileView"]>(browsing.route("tree/file", { path: place.path }), version);
  const outside = data && inEditor(data.absolute, place.line);
  const copy = () => reportFailure(navigator.clipboard.writeText(written(place)).then(() => say("Copied.")));
  const session = sessions.value.get(browsing.session);
  const mention = () => {
    const draft = draftOf(browsing.session);
    draft.type(`${draft.text.value.replace(/\S$/, "$& ")}${mentionOf(place)} `);
    say("Added to your message.");
  };
  const frame = useRef<HTMLDivElement>(null);
  // In a narrow pane the row that had the focus is now hidden.
  useLayoutEffect(() => void (document.activeElement?.checkVisibility() || frame.current?.focus()), []);
  return (
    <div class="file-viewer" ref={frame} tabIndex={-1}>
      <div class="file-bar">
        <IconButton icon={ArrowLeft} label="Back to the files" onClick={() => (browsing.place.value = null)} />
        <h3 class="file-name" title={data?.absolute}>
          <Exact text={written(place)} />
        </h3>
        {data?.masked && <span class="tag">Keys hidden</span>}
        {data && session && !hasEnded(session) && (
          <IconButton icon={AtSign} label="Add to the message" onClick={mention} />
        )}
        {"clipboard" in navigator && <IconButton icon={Copy} label="Copy path" onClick={copy} />}
        {outside && (
          <a class="icon-button" href={outside} aria-label="Open in editor" title="Open in editor">
            <SquareArrowOutUpRight />
          </a>
        )}
      </div>
      <Problem text={problem} />
      {data && <Body file={data} browsing={browsing} place={place} />}
    </div>
  );
}

function Body({ file, ...shown }: Shown & { file: Api["FileView"] }) {
  const bytes = size(file.size);
  return (
    <>
      {file.image && (
        <div class="file-image">
          <img src={file.image} alt={file.path} />
        </div>
      )}
      {file.kind === "binary" && <Empty>This file is not text. It has {bytes}.</Empty>}
      {file.kind === "image" && file.cut && <Empty>This image is too large to show. It has {bytes}.</Empty>}
      {file.text !== null && file.cut && <p class="file-note">This is only the start of its {bytes}.</p>}
      {file.text === "" && <Empty>This file is empty.</Empty>}
      {file.text && <Lines text={file.text} {...shown} />}
    </>
  );
}

const escaped = (text: string) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
const spelled = (character: string) =>
  `<mark>U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}</mark>`;

function useHighlighter(path: string): Highlight | null {
  const [highlight, setHighlight] = useState<Highlight | null>(null);
  useEffect(() => {
    // Plain code will do if the highlighter cannot be fetched.
    highlighterFor(path.split(/[./]/).at(-1) ?? "").then(
      (loaded) => setHighlight(() => loaded),
      () => undefined,
    );
  }, [path]);
  return highlight;
}

/** Two blocks of text, and no element for each line: a long file is quick, and the browser can search and copy it. */
function Lines({ text, browsing, place }: Shown & { text: string }) {
  const highlight = useHighlighter(place.path);
  const lines = useMemo(() => text.replace(/\n$/, "").split("\n"), [text]);
  const numbers = useMemo(() => lines.map((_, index) => index + 1).join("\n"), [lines]);
  const html = useMemo(() => {
    const fit = highlight && text.length <= MAX_COLOURED && lines.every((line) => line.length <= MAX_COLOURED_LINE);
    return (fit ? highlight(text) : escaped(text)).replace(HIDDEN, spelled);
  }, [highlight, text, lines]);
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const view = scroller.current;
    if (view && place.scroll) view.scrollTop = ((place.line ?? 1) - 1) * LINE_PIXELS - view.clientHeight / 3;
  }, [place]);
  const pick = (event: MouseEvent) => {
    const top = (event.currentTarget as HTMLElement).getBoundingClientRect().top;
    const picked = Math.min(Math.floor((event.clientY - top) / LINE_PIXELS) + 1, lines.length);
    const [line, end] = [picked, (event.shiftKey && place.line) || picked].sort((a, b) => a - b);
    browsing.place.value = { path: place.path, line, end: end === line ? undefined : end, scroll: false };
  };
  const { line = 0, end = line } = place;
  const height = (Math.min(end, lines.length) - line + 1) * LINE_PIXELS;
  return (
    <>
      {line > lines.length && (
        <p class="file-note">
          Line {line} is past the last one here, which is {lines.length}.
        </p>
      )}
      <div class="file-text" ref={scroller} tabIndex={0} role="group" aria-label={`Text of ${place.path}`}>
        <div>
          {line > 0 && height > 0 && <div class="file-mark" style={{ top: (line - 1) * LINE_PIXELS, height }} />}
          <pre class="file-numbers" aria-hidden onClick={pick}>
            {numbers}
          </pre>
          <pre class="file-code" dangerouslySetInnerHTML={{ __html: `<code>${html}</code>` }} />
        </div>
      </div>
    </>
  );
}
