/** A message to the agent, as it was typed and as the model got it. */

import type { Api } from "../api/types";
import { FileLabel } from "../prompt/Attached";
import { isFromCheck, type Words } from "../state/items";
import { reportFailure } from "../state/toasts";
import { save } from "../storage/download";
import { HubText } from "../ui/basics";
import { Fold } from "../ui/Fold";
import { StoredImage } from "../ui/StoredImage";
import { Output } from "./ToolRow";

export function UserMessage({ words, session }: { words: Words; session: string }) {
  const sender = isFromCheck(words) ? "the project's check" : words.from_parent && "its parent";
  return (
    <div class="asked">
      {sender ? <span class="muted small block">From {sender}</span> : <span class="unseen">You: </span>}
      {words.untrusted && <span class="muted small block">Holds untrusted text</span>}
      {words.text}
      {words.images.length + words.files.length > 0 && (
        <div class="row">
          <Images session={session} images={words.images} />
          {words.files.map(({ id, name, size }) => (
            <button key={id} class="chip" onClick={() => reportFailure(save(`sessions/${session}/files/${id}`, name))}>
              <span class="unseen">Download </span>
              <FileLabel name={name} bytes={size} />
            </button>
          ))}
        </div>
      )}
    </div>
  );
}

const Images = ({ session, images }: { session: string; images: Api["Attachment"][] }) =>
  images.map(({ id }) => <StoredImage key={id} path={`sessions/${session}/images/${id}`} alt="Attached image" />);

export function Expansion({ event }: { event: Api["MessageExpanded"] }) {
  return (
    <>
      <AsSent {...event} />
      {event.notes.map((note, index) => (
        <p key={index} class="notice warning">
          <span>
            <HubText text={note} />
          </span>
        </p>
      ))}
    </>
  );
}

export function AsSent(props: Pick<Api["MessageExpanded"], "text"> & Partial<Api["MessageExpanded"]>) {
  const { text, command, session = "", images = [] } = props;
  return (
    <Fold class="step as-sent" summary={`What the model got${command ? ` for /${command}` : ""}`}>
      <Output text={text} />
      <Images session={session} images={images} />
    </Fold>
  );
}
