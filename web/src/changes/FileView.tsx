import type { Signal } from "@preact/signals";
import { FileText, Trash2, Undo2 } from "lucide-preact";
import type { Api } from "../api/types";
import { Exact, IconButton } from "../ui/basics";
import { Counts, Diff, numberOf, type DiffProps } from "../ui/Diff";
import { Fold } from "../ui/Fold";
import { typing } from "../ui/hooks";
import { readDiff, type DiffLine } from "../ui/unified";
import { samePlace, type Comment, type Place } from "./comments";

const LEFT_OUT = {
  binary: "A binary file.",
  too_large: "Too large to show.",
  secret: "Not shown, because it may hold secrets.",
  unreadable: "It cannot be read.",
  repository: "Another git repository.",
};

interface Props {
  file: Api["FileDiff"];
  open: boolean;
  /** Left out where the diff is only for reading. */
  comments?: Signal<Comment[]>;
  split?: boolean;
  /** Without a hunk's id, it is for the whole file. */
  onRevert?: (hunk?: string) => void;
  /** Shows the whole file. */
  onOpen?: () => void;
}

const placeOf = (path: string, line: DiffLine): Place => ({
  path,
  line: numberOf(line) ?? 0,
  removed: line.kind === "removed",
  code: line.text,
});

const nameOf = ({ line, removed }: Place) => `${removed ? "removed" : "line"}-${line}`;

/** Those whose line has changed since. They are shown apart, and are still sent. */
export function strayComments(files: Api["FileDiff"][], comments: Comment[]): Comment[] {
  const commented = files.filter((file) => comments.some((comment) => comment.path === file.path));
  const places = commented.flatMap((file) => readDiff(file.hunks).map((line) => placeOf(file.path, line)));
  return comments.filter((comment) => !places.some((place) => samePlace(place, comment)));
}

export function FileView({ file, open, comments, split, onRevert, onOpen }: Props) {
  const summary = (
    <>
      <span class="subject">
        <Exact text={file.old_path ? `${file.old_path} → ${file.path}` : file.path} />
      </span>
      {file.status !== "modified" && <span class="tag">{file.status}</span>}
      {(file.old_mode ?? "file") !== file.mode && <span class="tag">{file.mode}</span>}
      {file.committed && <span class="tag">committed</span>}
      {file.undone && <span class="tag">undoes a commit</span>}
      {file.key && <span class="tag">may hold keys</span>}
      {file.overlaps && <span class="tag">with later edits by others</span>}
      <Counts added={file.added} removed={file.removed} />
    </>
  );
  const revertHunk = (index: number) => {
    const hunk = file.hunk_ids[index];
    const label = `Revert hunk ${index + 1} of ${file.path}`;
    return (
      hunk && (
        <button class="inline" aria-label={label} onClick={(event) => event.detail > 1 || onRevert?.(hunk)}>
          Revert
        </button>
      )
    );
  };
  const diff: DiffProps = { diff: file.hunks, path: file.path, split, besideHunk: onRevert && revertHunk };
  const fold = (
    <Fold class="file" summary={summary} open={open}>
      {!file.hunks && <p class="muted padded">{file.left_out ? LEFT_OUT[file.left_out] : "No lines changed."}</p>}
      {comments ? <CommentedDiff file={file} comments={comments} diff={diff} /> : <Diff {...diff} />}
    </Fold>
  );
  if (!onRevert || file.mode === "repository") return fold;
  return (
    <div class="revertible" data-path={file.path}>
      {fold}
      {onOpen && <IconButton class="opens" icon={FileText} label={`Open ${file.path}`} onClick={onOpen} />}
      <IconButton icon={Undo2} label={`Revert ${file.path}`} onClick={() => onRevert()} />
    </div>
  );
}

function CommentedDiff(props: { file: Api["FileDiff"]; comments: Signal<Comment[]>; diff: DiffProps }) {
  const { file, comments, diff } = props;
  const own = comments.value.filter((comment) => comment.path === file.path);
  const at = (line: DiffLine) => own.find((comment) => samePlace(comment, placeOf(file.path, line)));
  const start = (line: DiffLine, button: HTMLElement) => {
    if (!at(line)) comments.value = [...comments.value, { ...placeOf(file.path, line), text: "" }];
    const name = CSS.escape(nameOf(placeOf(file.path, line)));
    requestAnimationFrame(() => button.closest(".diff")?.querySelector<HTMLElement>(`[name=${name}]`)?.focus());
  };
  return (
    <div class="commentable" onKeyDown={moveBetweenLines}>
      <Diff
        {...diff}
        gutter={(line, first) => (
          <button
            tabIndex={first ? 0 : -1}
            aria-label={`Comment on ${line.kind === "removed" ? "removed " : ""}line ${numberOf(line)}`}
            onClick={(event) => start(line, event.currentTarget)}
          >
            {numberOf(line)}
          </button>
        )}
        below={(line) => {
          const comment = at(line);
          return comment && <CommentBox comment={comment} comments={comments} />;
        }}
      />
    </div>
  );
}

/** A file is one tab stop, and the arrow keys move between its lines. */
function moveBetweenLines(event: KeyboardEvent): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const buttons = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>(".number button")];
  const index = buttons.indexOf(event.target as HTMLElement);
  if (!step || index < 0) return;
  event.preventDefault();
  buttons[index + step]?.focus();
}

export function CommentBox({ comment, comments }: { comment: Comment; comments: Signal<Comment[]> }) {
  const edit = (text: string) =>
    (comments.value = comments.value.map((each) => (samePlace(each, comment) ? { ...each, text } : each)));
  const remove = () => (comments.value = comments.value.filter((each) => !samePlace(each, comment)));
  return (
    <div class="comment">
      <textarea
        rows={2}
        name={nameOf(comment)}
        aria-label={`Your comment on ${comment.path}:${comment.line}`}
        placeholder="A comment for the agent"
        value={comment.text}
        onInput={typing(edit)}
      />
      <IconButton icon={Trash2} label="Remove comment" onClick={remove} />
    </div>
  );
}
