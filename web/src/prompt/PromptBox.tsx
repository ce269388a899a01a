import { Paperclip } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Draft } from "../session/drafts";
import { reportFailure } from "../state/toasts";
import { IconButton } from "../ui/basics";
import { submitting } from "../ui/hooks";
import { Attached } from "./Attached";
import { useCompletion } from "./completion";
import { useRecall } from "./recall";
import type { Destination } from "./sources";

interface Props {
  draft: Draft;
  to: Destination;
  label: string;
  placeholder: string;
  /** `urgently` is for Ctrl+Enter. */
  onSubmit: (urgently: boolean) => void;
  children: ComponentChildren;
}

export function PromptBox({ draft, to, label, placeholder, onSubmit, children }: Props) {
  const field = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const [dragging, setDragging] = useState(false);
  const text = draft.text.value;
  const completion = useCompletion(field, [text, (now) => draft.type(now)], to);
  const recall = useRecall(draft, to);
  useLayoutEffect(() => {
    if (!field.current) return;
    field.current.style.height = "auto";
    field.current.style.height = `${field.current.scrollHeight}px`;
  }, [text]);

  const attach = (event: Event, files: FileList | null | undefined) => {
    if (!files?.length) return;
    event.preventDefault();
    reportFailure(draft.attach([...files]));
  };
  const submit = (urgently: boolean) => {
    completion.close();
    onSubmit(urgently);
  };
  const onKeyDown = (event: KeyboardEvent & { currentTarget: HTMLTextAreaElement }) => {
    if (event.isComposing) return;
    const urgently = event.ctrlKey || event.metaKey;
    // A phone has no Shift+Enter, so there Enter makes a new line.
    const sends = urgently || !matchMedia("(pointer: coarse)").matches;
    if (event.key === "Enter" && (event.shiftKey || !sends)) return;
    const send = () => draft.isEmpty || submit(urgently);
    if (completion.onKeyDown(event, send) || recall(event)) return event.preventDefault();
    if (event.key === "Escape") draft.answer.value = null;
    if (event.key !== "Enter") return;
    event.preventDefault();
    send();
  };
  const onPaste = (event: ClipboardEvent) => {
    const { files, types } = event.clipboardData ?? {};
    // An office program copies text along with a picture of it, and a file manager a file along with its name.
    const pictureOfText = types?.includes("text/plain") && files?.length === 1 && files[0]?.name === "image.png";
    if (!pictureOfText) attach(event, files);
  };
  return (
    <form
      class={dragging ? "prompt dragging" : "prompt"}
      onSubmit={submitting(() => submit(false))}
      // Enter in a field beside an empty prompt would submit the form.
      onKeyDown={(event) =>
        event.key === "Enter" && event.target instanceof HTMLInputElement && draft.isEmpty && event.preventDefault()
      }
      onDragOver={(event) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        setDragging(true);
      }}
      onDragLeave={() => setDragging(false)}
      onDrop={(event) => {
        setDragging(false);
        attach(event, event.dataTransfer?.files);
      }}
    >
      <Attached draft={draft} />
      <textarea
        {...completion.props}
        data-prompt
        rows={1}
        aria-label={label}
        placeholder={placeholder}
        onKeyDown={onKeyDown}
        onPaste={onPaste}
      />
      {completion.list}
      <div class="row tools">
        <IconButton icon={Paperclip} label="Attach files" onClick={() => picker.current?.click()} />
        {children}
      </div>
      <input
        ref={picker}
        hidden
        multiple
        type="file"
        onChange={(event) => {
          attach(event, event.currentTarget.files);
          event.currentTarget.value = "";
        }}
      />
    </form>
  );
}
