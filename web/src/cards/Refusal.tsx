import { useLayoutEffect, useRef } from "preact/hooks";
import { submitting, typing } from "../ui/hooks";
import { AnswerButton } from "./AnswerButton";
import type { Answering } from "./answering";

interface Props {
  label: string;
  action: string;
  answering: Answering;
  onRefuse: () => void;
}

/** The line in which the person says why not. */
export function Refusal({ label, action, answering: { draft, enter }, onRefuse }: Props) {
  const field = useRef<HTMLInputElement>(null);
  // One that has text already came back with the page, and was not opened just now.
  useLayoutEffect(() => void (field.current?.value || field.current?.focus()), []);
  return (
    <form class="row card-actions" onSubmit={submitting(onRefuse)}>
      <input
        ref={field}
        class="grow"
        aria-label={label}
        placeholder={label}
        value={draft.reason ?? ""}
        onInput={typing((reason) => enter({ reason }))}
      />
      <AnswerButton>{action}</AnswerButton>
    </form>
  );
}

/** It shows for as long as it has text, since a refusal sends that text. */
export const toggledReason = ({ draft: { reason } }: Answering) => ({
  reason: reason === "" ? undefined : (reason ?? ""),
});
