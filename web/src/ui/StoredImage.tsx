import { useEffect, useState } from "preact/hooks";
import { getBlob } from "../api/client";

/** An `img` cannot send the token, so the image is fetched first. */
export function StoredImage({ path, alt }: { path: string; alt: string }) {
  const [url, setUrl] = useState<string | null>();
  useEffect(() => {
    const made = getBlob(path).then(URL.createObjectURL.bind(URL), () => null);
    void made.then(setUrl);
    return () => void made.then((url) => url && URL.revokeObjectURL(url));
  }, [path]);
  if (!url) return <span class="tag">{url === null ? "The image could not be loaded" : "image"}</span>;
  return (
    <a href={url} target="_blank">
      <img class="picture" src={url} alt={alt} />
    </a>
  );
}
