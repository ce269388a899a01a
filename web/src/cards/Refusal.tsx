import { useEffect, useRef, useState } from "preact/hooks";
import { submitting, typing } from "../ui/hooks";

interface Props {
  label: string;
  action: string;
  onRefuse: (message: string) => void;
}

/** The line in which the person says why not. */
export function Refusal({ label, action, onRefuse }: Props) {
  const [message, setMessage] = useState("");
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => field.current?.focus(), []);
  return (
    <form class="row card-actions" onSubmit={submitting(() => onRefuse(message.trim()))}>
      <input
        ref={field}
        class="grow"
        aria-label={label}
        placeholder={label}
        value={message}
        onInput={typing(setMessage)}
      />
      <button>{action}</button>
    </form>
  );
}
