import type { Api } from "../api/types";
import { reportFailure } from "../state/toasts";
import { save } from "../storage/download";
import { excerpt, lastName } from "../ui/format";
import { StoredImage } from "../ui/StoredImage";

interface Props {
  session: string;
  image: Pick<Api["Attachment"], "id" | "media_type">;
  caption: string;
  file?: string | null;
}

/** The ending comes from what the hub found the bytes to be, since an agent chose the file's name. */
function nameOf({ image, file }: Props): string {
  const stem = (file ? lastName(file) : `image-${image.id.slice(0, 8)}`).replace(/\.[^.]*$/, "");
  return `${stem}.${image.media_type.replace("image/", "").replace("jpeg", "jpg")}`;
}

/** An image that was made to be kept. */
export function MadeImage(props: Props) {
  const { session, image, caption, file } = props;
  const path = `sessions/${session}/images/${image.id}`;
  return (
    <figure class="made">
      <StoredImage path={path} alt={caption || file || "A made image"} />
      <figcaption class="muted small">
        {[file, excerpt(caption, 140)].filter(Boolean).join(": ")}{" "}
        <button class="inline" onClick={() => reportFailure(save(path, nameOf(props)))}>
          Save<span class="unseen"> {nameOf(props)}</span>
        </button>
      </figcaption>
    </figure>
  );
}
