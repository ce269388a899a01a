/** The reviewer's verdict on a call, and overruling it. */

import type { ComponentChildren } from "preact";
import { call } from "../api/client";
import type { Api } from "../api/types";
import { CallDetails } from "../cards/CallDetails";
import { openDialog, type DialogProps } from "../shell/dialogs";
import type { Carded } from "../state/items";
import { Exact } from "../ui/basics";
import { FormDialog } from "../ui/Dialog";
import { exactDollars, short } from "../ui/format";

type Review = Api["Review"];

const VERDICTS: Record<Review["outcome"], string> = {
  allow: "The reviewer allowed it.",
  deny: "The reviewer denied it.",
  unreadable: "Not run: the reviewer's answer could not be read.",
  ask: "The reviewer left it to you.",
  unavailable: "The reviewer gave no answer.",
};

export const canOverrule = ({ outcome }: Review, { by }: Pick<Api["CardClosed"], "by">) =>
  by === "reviewer" && (outcome === "deny" || outcome === "unreadable");

function costOf({ model, cost, input_tokens, output_tokens }: Review): string {
  const tokens = input_tokens + output_tokens;
  return [model, cost ? exactDollars(cost) : tokens && `${short(tokens)} tokens`].filter(Boolean).join(" · ");
}

/** The reason is a model's words, so it gets no formatting with which to pass for the panel's. */
export const ReviewText = ({ review }: { review: Review }) => (
  <>
    <strong>{VERDICTS[review.outcome]}</strong> <Exact text={review.reason} />{" "}
    <span class="muted">{costOf(review)}</span>
  </>
);

/** Below a call's row. A `subject` names what the command asked for while it ran. */
export function Reviewed({ carded, subject }: { carded: Carded; subject?: string }) {
  const { card, closed, review, withReviewer, overruled = false } = carded;
  const lead = subject && `${subject}: `;
  if (closed?.overrules) return <p class="review">{lead}Allowed once, since you overruled the reviewer.</p>;
  if (!review) return withReviewer ? <p class="review">{lead}The reviewer is looking at it…</p> : null;
  const denied = closed && canOverrule(review, closed);
  return (
    <p class={denied ? "refusal" : "review"}>
      {lead}
      <ReviewText review={review} />{" "}
      {denied && card?.permission && (
        <Overrule card={card.id} done={overruled} review={review}>
          <CallDetails permission={card.permission} session={card.session} />
        </Overrule>
      )}
    </p>
  );
}

interface Denial {
  card: string;
  review: Review;
  onDone?: () => void;
  /** The call, in full. */
  children: ComponentChildren;
}

export function Overrule({ done, ...denial }: Denial & { done: boolean }) {
  if (done) return <span class="tag">overruled</span>;
  return (
    <button class="inline" onClick={() => openDialog((props) => <OverruleDialog {...denial} {...props} />)}>
      Overrule…
    </button>
  );
}

/** The person never saw this call's card, so they see what it held before they let it pass. */
function OverruleDialog({ card, review, children, onDone, onClose }: Denial & DialogProps) {
  const overrule = () => call("POST", `cards/${card}/overrule`, {}).then(onDone);
  return (
    <FormDialog danger title="Overrule the reviewer" action="Allow it once" onClose={onClose} onSubmit={overrule}>
      {children}
      <p class="notice">
        <span>
          <ReviewText review={review} />
        </span>
      </p>
      <p class="muted small">The agent is told, and this same call passes once if it tries again. No rule is saved.</p>
    </FormDialog>
  );
}
