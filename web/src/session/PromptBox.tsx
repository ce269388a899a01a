import { ImagePlus, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { reportFailure } from "../state/toasts";
import { IconButton } from "../ui/basics";
import { submitting, typing } from "../ui/hooks";
import { ACCEPTED_IMAGES, type Draft } from "./drafts";

interface Props {
  draft: Draft;
  label: string;
  placeholder: string;
  /** `urgently` is for Ctrl+Enter. */
  onSubmit: (urgently: boolean) => void;
  children: ComponentChildren;
}

export function PromptBox({ draft, label, placeholder, onSubmit, children }: Props) {
  const field = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const [dragging, setDragging] = useState(false);
  const text = draft.text.value;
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
  const onKeyDown = (event: KeyboardEvent) => {
    const urgently = event.ctrlKey || event.metaKey;
    // A phone has no Shift+Enter, so there Enter makes a new line.
    const sends = urgently || !matchMedia("(pointer: coarse)").matches;
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !sends) return;
    event.preventDefault();
    if (!draft.isEmpty) onSubmit(urgently);
  };
  return (
    <form
      class={dragging ? "prompt dragging" : "prompt"}
      onSubmit={submitting(() => onSubmit(false))}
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
      {draft.images.value.length > 0 && (
        <div class="row thumbnails">
          {draft.images.value.map((url, index) => (
            <span key={index} class="thumbnail">
              <img src={url} alt={`Image ${index + 1} to send`} />
              <IconButton
                icon={X}
                label={`Remove image ${index + 1}`}
                onClick={() => (draft.images.value = draft.images.value.toSpliced(index, 1))}
              />
            </span>
          ))}
        </div>
      )}
      <textarea
        ref={field}
        data-prompt
        rows={1}
        aria-label={label}
        placeholder={placeholder}
        value={text}
        onInput={typing((now) => draft.type(now))}
        onKeyDown={onKeyDown}
        // An office program copies text along with a picture of it.
        onPaste={(event) => event.clipboardData?.getData("text/plain") || attach(event, event.clipboardData?.files)}
      />
      <div class="row tools">
        <IconButton icon={ImagePlus} label="Attach images" onClick={() => picker.current?.click()} />
        {children}
      </div>
      <input
        ref={picker}
        hidden
        multiple
        type="file"
        accept={ACCEPTED_IMAGES}
        onChange={(event) => {
          attach(event, event.currentTarget.files);
          event.currentTarget.value = "";
        }}
      />
    </form>
  );
}
