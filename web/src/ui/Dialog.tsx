import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { startCooldown } from "../cards/cooldown";
import { IconButton, Problem } from "./basics";
import { submitting, useTask } from "./hooks";

interface Props {
  title: string;
  onClose: () => void;
  class?: string;
  children: ComponentChildren;
}

/** The dialog is the target for its backdrop, but also for its own scrollbar. */
function isOnBackdrop({ target, currentTarget, clientX: x, clientY: y }: MouseEvent): boolean {
  const { left, right, top, bottom } = (currentTarget as Element).getBoundingClientRect();
  return target === currentTarget && (x < left || x > right || y < top || y > bottom);
}

/** A secret has no draft, so a stray click must not close its dialog. */
const holdsSecret = (dialog: Element) =>
  [...dialog.querySelectorAll<HTMLInputElement>("input[type=password]")].some((field) => field.value);

/** Open for as long as it is rendered. */
export function Dialog({ title, onClose, children, ...rest }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element
      ?.querySelector<HTMLElement>("input:not([type=checkbox], [type=radio]), [type=radio]:checked, textarea, select")
      ?.focus();
    return () => {
      element?.close(); // which gives the focus back
      // A second tap on the button that closed it must not answer a card that lay below.
      if (document.querySelector(".card")) startCooldown();
    };
  }, []);
  return (
    <dialog
      ref={dialog}
      class={rest.class}
      aria-label={title}
      onCancel={submitting(onClose)}
      onMouseDown={(event) => isOnBackdrop(event) && !holdsSecret(event.currentTarget) && onClose()}
    >
      <div class="dialog-body">
        <header>
          <h2>{title}</h2>
          <IconButton icon={X} label="Close" onClick={onClose} />
        </header>
        {children}
      </div>
    </dialog>
  );
}

interface FormProps extends Props {
  action: string;
  danger?: boolean;
  /** It cannot be submitted now, as while its preview loads. */
  blocked?: boolean;
  /** Where it has no field, Enter submits it. This is for what can be undone. */
  focusAction?: boolean;
  /** Says what would be submitted. Once it changes, the last failure no longer shows. */
  subject?: string;
  /** Its owner shows the outcome in its place. */
  staysOpen?: boolean;
  onSubmit: () => Promise<unknown>;
}

/** Closes once its work is done, and otherwise shows why not. */
export function FormDialog(props: FormProps) {
  const task = useTask();
  const form = useRef<HTMLFormElement>(null);
  const tried = useRef(props.subject);
  const submit = () => {
    if (props.blocked) return;
    tried.current = props.subject;
    task.run(() => props.onSubmit().then(props.staysOpen ? null : props.onClose));
  };
  useEffect(() => void (task.problem && form.current?.scrollIntoView({ block: "end" })), [task.problem]);
  return (
    <Dialog title={props.title} class={props.class} onClose={props.onClose}>
      <form ref={form} class="stack" onSubmit={submitting(submit)}>
        {props.children}
        <Problem text={tried.current === props.subject ? task.problem : null} />
        <div class="row end">
          <button type="button" onClick={props.onClose}>
            Cancel
          </button>
          <button
            class={props.danger ? "danger" : "primary"}
            aria-busy={task.busy}
            aria-disabled={props.blocked}
            autofocus={props.focusAction}
          >
            {props.action}
          </button>
        </div>
      </form>
    </Dialog>
  );
}
