/** Completes `/` and `@` in a prompt box. The focus never leaves the box. */

import type { RefObject } from "preact";
import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../api/client";
import type { Draft } from "../session/drafts";
import { Exact } from "../ui/basics";
import { counted } from "../ui/format";
import { offerFor, type Destination, type Offer } from "./sources";
import { completed, presumed, tokenAt, type Option, type Token } from "./tokens";

interface Asked {
  text: string;
  caret: number;
  token: Token;
}

interface Shown extends Offer {
  asked: Asked;
  active: number;
}

export function useCompletion(field: RefObject<HTMLTextAreaElement>, draft: Draft, to: Destination) {
  const id = useId();
  const [shown, setShown] = useState<Shown | null>(null);
  const latest = useRef<{ asked: Asked; answer: Promise<Shown> } | null>(null);
  const close = () => setShown((latest.current = null));

  const update = () => {
    const { value: text = "", selectionStart: caret = 0 } = field.current ?? {};
    const token = tokenAt(text, caret);
    if (!token) return close();
    const asked = { text, caret, token };
    const answer = offerFor(token, to)
      .catch((error: unknown): Offer => ({ options: [], note: messageOf(error) }))
      .then((offer) => ({ ...offer, asked, active: presumed(text, token, offer.options) }));
    latest.current = { asked, answer };
    void answer.then((now) => latest.current?.asked === asked && setShown(now));
  };
  const take = (option: Option) => {
    const asked = latest.current?.asked;
    if (!asked || !field.current) return;
    const [text, caret] = completed(asked.text, asked.token, option);
    field.current.value = text;
    field.current.setSelectionRange(caret, caret);
    draft.type(text);
    setShown(null);
    update();
  };
  /** Text that came another way, or a caret that has moved, no longer fits what was offered. */
  const closeIfMoved = () => {
    const { text, caret } = latest.current?.asked ?? {};
    if (latest.current && (field.current?.value !== text || field.current?.selectionStart !== caret)) close();
  };
  useEffect(closeIfMoved, [draft.text.value]); // eslint-disable-line hooks/exhaustive-deps
  useEffect(close, [to.session, to.cwd, to.host]);

  /** Tells whether the key was the list's. `onEnter` is what Enter does when there is nothing to complete. */
  const onKeyDown = (event: KeyboardEvent, onEnter: () => void): boolean => {
    const wanted = latest.current;
    if (!wanted || event.shiftKey || event.ctrlKey || event.metaKey || event.altKey) return false;
    if (event.key === "Escape") return (close(), true);
    if (!shown?.options.length) return false;
    const count = shown.options.length;
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by)
      return (setShown({ ...shown, active: (Math.max(shown.active, -Math.max(by, 0)) + by + count) % count }), true);
    if (event.key !== "Tab" && event.key !== "Enter") return false;
    const choose = ({ options, active }: Shown) => {
      const option = options[event.key === "Tab" ? Math.max(active, 0) : active];
      if (option) take(option);
      else if (event.key === "Enter") onEnter();
    };
    if (shown.asked === wanted.asked) choose(shown);
    // Fast typing outruns the hub, and the list on show is for fewer letters.
    else void wanted.answer.then((now) => latest.current === wanted && choose(now));
    return true;
  };

  const listed = !!shown?.options.length;
  return {
    update,
    close,
    closeIfMoved,
    onKeyDown,
    list: <Completions id={id} shown={shown} onTake={take} />,
    aria: {
      "aria-autocomplete": "list" as const,
      "aria-controls": listed ? id : undefined,
      "aria-activedescendant": listed && shown.active >= 0 ? `${id}-${shown.active}` : undefined,
    },
  };
}

function Completions({ id, shown, onTake }: { id: string; shown: Shown | null; onTake: (option: Option) => void }) {
  const list = useRef<HTMLUListElement>(null);
  const { options = [], active = -1, note } = shown ?? {};
  useLayoutEffect(
    () => list.current?.children[Math.max(active, 0)]?.scrollIntoView({ block: "nearest" }),
    [shown, active],
  );
  return (
    <>
      <span class="unseen" role="status">
        {options.length > 0 && `${counted(options.length, "suggestion")}. Tab completes, and Escape closes.`}
      </span>
      {(options.length > 0 || note) && (
        <div class="completions" onMouseDown={(event) => event.preventDefault()}>
          <ul ref={list} id={id} role="listbox" aria-label="Suggestions" tabIndex={-1} hidden={!options.length}>
            {options.map((option, index) => (
              <li
                key={option.insert}
                id={`${id}-${index}`}
                role="option"
                aria-selected={index === active}
                onClick={() => onTake(option)}
              >
                <span class="mono">
                  <Exact text={option.label} /> {option.hint && <span class="muted">{option.hint}</span>}
                </span>
                {option.detail && <span class="cut grow muted">{option.detail}</span>}
                {option.source && <span class="tag">{option.source}</span>}
              </li>
            ))}
          </ul>
          {note && <p class="muted">{note}</p>}
        </div>
      )}
    </>
  );
}
