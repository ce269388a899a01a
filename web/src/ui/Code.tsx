import { Copy } from "lucide-preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { reportFailure, say } from "../state/toasts";
import { IconButton } from "./basics";
import { highlighterFor, type Highlight } from "./highlighter";

const MAX_HIGHLIGHTED = 30_000;

export function Code({ code, language = "" }: { code: string; language?: string }) {
  const [highlight, setHighlight] = useState<Highlight | null>(null);
  useEffect(() => {
    // Plain code will do if the highlighter cannot be fetched.
    highlighterFor(language).then(
      (loaded) => setHighlight(() => loaded),
      () => undefined,
    );
  }, [language]);
  const html = useMemo(() => (code.length <= MAX_HIGHLIGHTED ? highlight?.(code) : undefined), [highlight, code]);
  const copy = () => reportFailure(navigator.clipboard.writeText(code).then(() => say("Copied.")));
  return (
    <div class="code">
      <pre tabIndex={0}>{html ? <code dangerouslySetInnerHTML={{ __html: html }} /> : <code>{code}</code>}</pre>
      {"clipboard" in navigator && <IconButton icon={Copy} label="Copy code" onClick={copy} />}
    </div>
  );
}
