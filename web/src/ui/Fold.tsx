import { ChevronRight } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

interface Props {
  summary: ComponentChildren;
  /** Holds until the person opens or closes it. */
  open?: boolean;
  class?: string;
  children: ComponentChildren;
}

/** What is folded away is not rendered, which keeps a long session light. */
export function Fold({ summary, open = false, children, ...rest }: Props) {
  const [chosen, setChosen] = useState<boolean>();
  const shown = chosen ?? open;
  return (
    <div class={`fold ${rest.class ?? ""}`}>
      <button type="button" class="fold-summary" aria-expanded={shown} onClick={() => setChosen(!shown)}>
        <ChevronRight class="chevron" />
        {summary}
      </button>
      {shown && <div class="fold-body">{children}</div>}
    </div>
  );
}
