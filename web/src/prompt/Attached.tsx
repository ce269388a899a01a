import { FileText, X } from "lucide-preact";
import type { Draft } from "../session/drafts";
import { Exact, IconButton } from "../ui/basics";
import { size } from "../ui/format";

/** The files that will go with a message. */
export function Attached({ draft }: { draft: Draft }) {
  const all = draft.files.value;
  const images = all.filter((file) => file.isImage);
  if (!all.length) return null;
  return (
    <div class="row thumbnails">
      {all.map((file, index) => {
        const remove = () => (draft.files.value = all.toSpliced(index, 1));
        const number = images.indexOf(file) + 1;
        return file.isImage ? (
          <span key={index} class="thumbnail">
            <img src={file.url} alt={`Image ${number} to send`} />
            <IconButton icon={X} label={`Remove image ${number}`} onClick={remove} />
          </span>
        ) : (
          <span key={index} class="chip">
            <FileLabel name={file.name} bytes={file.size} />
            <IconButton icon={X} label={`Remove ${file.name}`} onClick={remove} />
          </span>
        );
      })}
    </div>
  );
}

export const FileLabel = ({ name, bytes }: { name: string; bytes: number }) => (
  <>
    <FileText />
    <span class="cut" title={name}>
      <Exact text={name} />
    </span>{" "}
    <span class="muted">{size(bytes)}</span>
  </>
);
