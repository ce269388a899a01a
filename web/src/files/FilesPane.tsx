import { CaseSensitive, WholeWord, X, type LucideIcon } from "lucide-preact";
import type { Signal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Session } from "../api/types";
import { IconButton } from "../ui/basics";
import { typing } from "../ui/hooks";
import { FileViewer } from "./FileViewer";
import { Matches } from "./Matches";
import { browsingOf } from "./state";
import { Tree } from "./Tree";
import "./files.css";

const REFRESH_MS = 4000;

/** Changes whenever the files may have: during and after a turn, and when the person comes back from an editor. */
function useVersion(session: Session): string {
  const [round, setRound] = useState(0);
  const running = session.status === "running";
  useEffect(() => {
    const next = () => document.hidden || setRound((last) => last + 1);
    const timer = running ? setInterval(next, REFRESH_MS) : undefined;
    addEventListener("focus", next);
    return () => {
      clearInterval(timer);
      removeEventListener("focus", next);
    };
  }, [running]);
  return `${round} ${session.updated_at}`;
}

/** The arrows go from the search box through the rows, and Enter in the box takes the first. */
function step(event: KeyboardEvent): void {
  const stops = [...(event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>("input, .file-row")];
  const here = stops.indexOf(event.target as HTMLElement);
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (here < 0 || event.isComposing) return;
  if (by) {
    event.preventDefault();
    stops[here + by]?.focus();
  } else if (event.key === "Enter" && here === 0) {
    event.preventDefault();
    stops[1]?.click();
  }
}

export function FilesPane({ session }: { session: Session }) {
  const browsing = browsingOf(session.id);
  const [place, query, within] = [browsing.place.value, browsing.query.value, browsing.within.value];
  const version = useVersion(session);
  const box = useRef<HTMLInputElement>(null);
  const listing = place === null;
  useLayoutEffect(() => void (listing && matchMedia("(pointer: fine)").matches && box.current?.focus()), [listing]);
  return (
    <div class={place ? "files with-file" : "files"}>
      <div class="file-list" onKeyDown={step}>
        <div class="file-bar" role="search">
          <input
            ref={box}
            type="search"
            aria-label="Search files"
            placeholder="Search names and text"
            maxLength={500}
            spellcheck={false}
            value={query}
            onInput={typing((typed) => (browsing.query.value = typed))}
          />
          <Toggle icon={CaseSensitive} label="Match case" on={browsing.matchCase} />
          <Toggle icon={WholeWord} label="Whole words" on={browsing.wholeWord} />
        </div>
        {within && (
          <div class="file-bar small">
            <span class="file-name">Searching in {within}</span>
            <IconButton icon={X} label="Search everywhere" onClick={() => (browsing.within.value = "")} />
          </div>
        )}
        <div class="file-rows">
          {query.trim() ? (
            <Matches browsing={browsing} version={session.status} />
          ) : (
            <Tree browsing={browsing} path="" depth={0} version={version} onSearch={() => box.current?.focus()} />
          )}
        </div>
      </div>
      {place && <FileViewer key={place.path} browsing={browsing} place={place} version={version} />}
    </div>
  );
}

const Toggle = ({ icon: Icon, label, on }: { icon: LucideIcon; label: string; on: Signal<boolean> }) => (
  <button
    class="icon-button"
    aria-label={label}
    title={label}
    aria-pressed={on.value}
    onClick={() => (on.value = !on.value)}
  >
    <Icon />
  </button>
);
