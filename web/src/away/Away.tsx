import type { Api } from "../api/types";
import { lazy } from "../ui/lazy";
import { useLoaded } from "../ui/hooks";
import { returns } from "./presence";

const Summary = lazy(() => import("./Summary").then((module) => module.Summary));

/** Home's opening block. It is there only after an absence in which something happened. */
export function Away() {
  const { data, reload } = useLoaded<Api["AwaySummary"]>("away", returns.value);
  return data?.is_news ? <Summary summary={data} reload={reload} /> : null;
}
