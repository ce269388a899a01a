import { Fragment, type ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Exact } from "./basics";
import { counted } from "./format";
import { readDiff, type DiffLine } from "./unified";

const FIRST_LINES = 400;
const SIGNS: Partial<Record<DiffLine["kind"], string>> = { added: "+", removed: "−" };

interface Props {
  diff: string;
  /** In place of a line's number. */
  gutter?: (line: DiffLine, first: boolean) => ComponentChildren;
  below?: (line: DiffLine) => ComponentChildren;
}

export const numberOf = (line: DiffLine) => line.after ?? line.before;

export function Diff({ diff, gutter, below }: Props) {
  const lines = useMemo(() => readDiff(diff), [diff]);
  const [limit, setLimit] = useState(FIRST_LINES);
  const first = lines.find(numberOf);
  return (
    <div class="diff">
      {lines.slice(0, limit).map((line, index) => (
        <Fragment key={index}>
          <div class={`line ${line.kind}`}>
            {line.kind !== "file" && (
              <>
                <span class="number">{numberOf(line) && (gutter?.(line, line === first) ?? numberOf(line))}</span>
                <span class="sign">{SIGNS[line.kind]}</span>
              </>
            )}
            <span class="text">
              <Exact text={line.text.replace(/\r$/, "")} />
            </span>
          </div>
          {below?.(line)}
        </Fragment>
      ))}
      {lines.length > limit && (
        <button type="button" class="more" onClick={() => setLimit(limit * 5)}>
          Show more: {counted(lines.length - limit, "line")} left
        </button>
      )}
    </div>
  );
}

export const Counts = ({ added, removed }: { added: number; removed: number }) => (
  <span class="counts">
    <span class="plus">+{added}</span> <span class="minus">−{removed}</span>
  </span>
);
