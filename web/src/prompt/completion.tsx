/** Completes `/` and `@` in a prompt box. The focus never leaves the box. */

import type { RefObject } from "preact";
import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../api/client";
import { Exact } from "../ui/basics";
import { counted } from "../ui/format";
import { typing } from "../ui/hooks";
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

export function useCompletion(
  field: RefObject<HTMLTextAreaElement>,
  [value, setValue]: [string, (text: string) => void],
  to: Destination,
) {
  const id = useId();
  const [shown, setShown] = useState<Shown | null>(null);
  const latest = useRef<{ asked: Asked; answer: Promise<Shown> } | null>(null);
  const close = () => setShown((latest.current = null));

  const update = () => {
    const { value: text = "", selectionStart: caret = 0 } = field.current ?? {};
    const token = tokenAt(text, caret);
    if (!token) return close();
    const asked = { text, caret, token };
    // The list for fewer letters stays until the next comes, but not the list for another word.
    if (latest.current?.asked.token.start !== token.start) setShown(null);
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
    setValue(text);
    setShown(null);
    update();
  };
  /** Text that came another way, or a caret that has moved, no longer fits what was offered. */
  const closeIfMoved = () => {
    const { text, caret } = latest.current?.asked ?? {};
    if (latest.current && (field.current?.value !== text || field.current?.selectionStart !== caret)) close();
  };
  useEffect(closeIfMoved, [value]); // eslint-disable-line hooks/exhaustive-deps
  useEffect(close, [to.session, to.cwd, to.host]);

  /** Tells whether the key was the list's. `onEnter` is for an Enter that waited, and then had nothing to complete. */
  const onKeyDown = (event: KeyboardEvent, onEnter?: () => void): boolean => {
    const wanted = latest.current;
    if (!wanted || event.shiftKey || event.ctrlKey || event.metaKey || event.altKey) return false;
    if (event.key === "Escape") {
      close();
      return shown !== null;
    }
    const count = shown?.options.length ?? 0;
    const awaited = shown?.asked !== wanted.asked;
    if (!count && !(awaited && event.key === "Tab" && wanted.asked.token.kind !== "argument")) return false;
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by && shown) {
      const from = shown.active < 0 && by < 0 ? count : shown.active;
      setShown({ ...shown, active: (from + by + count) % count });
      return true;
    }
    if (event.key !== "Tab" && event.key !== "Enter") return false;
    const choose = ({ options, active }: Shown) => {
      const option = options[event.key === "Tab" ? Math.max(active, 0) : active];
      if (option) take(option);
      return !!option;
    };
    if (shown && !awaited) return choose(shown);
    // Fast typing outruns the hub, and the list on show is for fewer letters.
    void wanted.answer.then((now) => latest.current === wanted && !choose(now) && event.key === "Enter" && onEnter?.());
    return true;
  };

  const listed = !!shown?.options.length;
  return {
    close,
    onKeyDown,
    list: <Completions id={id} shown={shown} onTake={take} />,
    /** For the text area. */
    props: {
      ref: field,
      value,
      "aria-autocomplete": "list" as const,
      "aria-controls": listed ? id : undefined,
      "aria-activedescendant": listed && shown.active >= 0 ? `${id}-${shown.active}` : undefined,
      onInput: typing((now) => {
        setValue(now);
        update();
      }),
      onKeyUp: closeIfMoved,
      onClick: closeIfMoved,
      onBlur: close,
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
          <ul ref={list} id={id} role="listbox" aria-label="Suggestions" tabIndex={0} hidden={!options.length}>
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
