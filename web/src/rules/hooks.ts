import { signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { call, messageOf } from "../api/client";
import { connection } from "../state/connection";
import { cards } from "../state/hub";

const POLL_MS = 3000;
const changes = signal(0);

export const changeRules = (method: string, path: string, body?: object) =>
  call(method, path, body, { repeatable: true }).finally(() => changes.value++);

/** Changes whenever the rules may have. An editor or the command line changes their file with no event, so it polls. */
export function useRulesVersion(): string {
  const [polls, setPolls] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setPolls((last) => last + 1), POLL_MS);
    return () => clearInterval(timer);
  }, []);
  return [polls, changes.value, connection.value, cards.value.length].join();
}

/** The answer to a POST that changes nothing. It is never that to another `body`; a new `version` asks again. */
export function useAnswer<Data>(path: string, body: object | null, version?: unknown) {
  const question = body && JSON.stringify(body);
  const [last, setLast] = useState<{ question: string; data?: Data; problem?: string }>();
  useEffect(() => {
    if (question === null) return;
    let wanted = true;
    call<Data>("POST", path, JSON.parse(question) as object, { repeatable: true }).then(
      (data) => wanted && setLast({ question, data }),
      (error: unknown) => wanted && setLast({ question, problem: messageOf(error) }),
    );
    return () => void (wanted = false);
  }, [path, question, version]);
  return last?.question === question ? last : { data: undefined, problem: undefined };
}
