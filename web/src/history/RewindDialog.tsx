/** Rewinding to before a message, sending another in its place, and undoing either. */

import { useRef, useState } from "preact/hooks";
import type { Session } from "../api/types";
import { useCompletion } from "../prompt/completion";
import { destinationOf } from "../prompt/sources";
import type { DialogProps } from "../shell/dialogs";
import { clearDrafts, useDraft } from "../state/drafts";
import type { Words } from "../state/items";
import { reportFailure } from "../state/toasts";
import { follow } from "../state/transcripts";
import { Check, Field, Select } from "../ui/fields";
import { attachedTo } from "../ui/format";
import { messageOptions, offerAgain, withdrawOffer } from "./messages";
import { RewindForm } from "./RewindForm";
import { isScope, SCOPES, type Scope } from "./scopes";

export function UndoDialog({ id, rewind, onClose }: DialogProps & { id: string; rewind: number }) {
  // The rewind is gone from the transcript by the time that it has been undone.
  const [mark] = useState(() => follow(id).transcript.items.find((item) => item.seq === rewind));
  const offered = mark?.kind === "rewind" && mark.event.conversation && mark.before;
  return (
    <RewindForm
      id={id}
      title="Undo the rewind"
      action="Undo"
      route="rewind/undo"
      request={{ rewind }}
      onDone={() => offered && withdrawOffer(offered, id)}
      onClose={onClose}
    >
      <p class="muted">The session goes back to how it was just before that rewind.</p>
    </RewindForm>
  );
}

export const UnmergeDialog = (props: DialogProps & { id: string }) => (
  <RewindForm title="Undo the merge" action="Undo" route="rewind" request={{ merge: true }} {...props}>
    <p class="muted">The commits and files that the merge brought leave your project.</p>
  </RewindForm>
);

export function RewindDialog(
  props: DialogProps & { id: string; messages: Words[]; start: { message: Words; scope: Scope } },
) {
  const { id, messages, start, onClose } = props;
  const [message, setMessage] = useState(start.message);
  const [scope, setScope] = useState(start.scope);
  const conversation = scope !== "files";
  return (
    <RewindForm
      id={id}
      title="Rewind"
      action="Rewind"
      route="rewind"
      request={{ message: message.id, files: scope !== "conversation", conversation }}
      onDone={() => conversation && reportFailure(offerAgain(message, id))}
      onClose={onClose}
    >
      <div class="row scopes" role="radiogroup" aria-label="What goes back">
        {Object.keys(SCOPES)
          .filter(isScope)
          .map((each) => (
            <label key={each} class="check">
              <input type="radio" name="scope" checked={each === scope} onChange={() => setScope(each)} />
              {SCOPES[each]}
            </label>
          ))}
      </div>
      <Select
        label="Back to"
        value={message.id}
        options={messageOptions(messages)}
        onChange={(chosen) => setMessage(messages.find((each) => each.id === chosen) ?? message)}
      />
    </RewindForm>
  );
}

export function EditDialog({ session, message, onClose }: DialogProps & { session: Session; message: Words }) {
  const { id } = session;
  const name = `edit.${id}.${message.id}`;
  const [text, setText] = useDraft(name, message.text);
  const [files, setFiles] = useState(true);
  const attached = attachedTo(message);
  const completion = useCompletion(useRef<HTMLTextAreaElement>(null), [text, setText], destinationOf(session));
  const onKeyDown = (event: KeyboardEvent & { currentTarget: HTMLTextAreaElement }) => {
    if (event.isComposing) return;
    if (completion.onKeyDown(event)) event.preventDefault();
    else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.form?.requestSubmit();
  };
  return (
    <RewindForm
      id={id}
      title="Edit and resend"
      action="Rewind and send"
      route="rewind"
      request={{ message: message.id, files }}
      text={text}
      onDone={() => clearDrafts(name)}
      onClose={onClose}
    >
      <Field label={attached ? `Your message, with its ${attached}` : "Your message"}>
        <textarea
          required={!attached}
          rows={Math.min(text.split("\n").length + 2, 10)}
          {...completion.props}
          onKeyDown={onKeyDown}
        />
      </Field>
      <div class="completing">{completion.list}</div>
      <Check value={files} onChange={setFiles}>
        Take the files back too
      </Check>
    </RewindForm>
  );
}
