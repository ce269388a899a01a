import type { Api } from "../api/types";
import { useLoaded } from "../ui/hooks";

export function useClasses() {
  const { data, problem } = useLoaded<Api["ClassList"]>("classes");
  const options = Object.keys(data?.classes ?? {}).map((name): [string, string] => [name, name]);
  return { classes: data?.classes, options, problem };
}
