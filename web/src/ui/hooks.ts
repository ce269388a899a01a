import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { call, get, messageOf } from "../api/client";
import { pageTitle } from "../state/attention";
import { useMachine } from "../state/others";

export interface Loaded<Data> {
  data?: Data;
  problem?: string;
  loading: boolean;
  reload: () => void;
}

/** Keeps the last answer on show while the next loads. A null path loads nothing; a new `version` loads again. */
export function useLoaded<Data>(path: string | null, version?: unknown): Loaded<Data> {
  const [state, setState] = useState<{ data?: Data; problem?: string; loading: boolean }>({ loading: path !== null });
  const [round, setRound] = useState(0);
  const on = useMachine();
  useEffect(() => {
    if (path === null) return setState({ loading: false });
    let wanted = true;
    setState((last) => ({ data: last.data, loading: true }));
    get<Data>(path, { on }).then(
      (data) => wanted && setState({ data, loading: false }),
      (error: unknown) => wanted && setState({ problem: messageOf(error), loading: false }),
    );
    return () => void (wanted = false);
  }, [path, on, round, version]);
  return { ...state, reload: useCallback(() => setRound((last) => last + 1), []) };
}

/**
 * Asks a route that takes a body and changes nothing. `current` is the answer to this very request, and `last` stays on
 * show while that loads. A new `version` asks again.
 */
export function usePreview<Data>(path: string, body: object, version?: unknown) {
  const on = useMachine();
  const request = JSON.stringify([path, body, version]);
  const [answer, setAnswer] = useState<{ request?: string; data?: Data; problem?: string }>({});
  useEffect(() => {
    let wanted = true;
    const [path, body] = JSON.parse(request) as [string, object];
    call<Data>("POST", path, body, { repeatable: true, on }).then(
      (data) => wanted && setAnswer({ request, data }),
      (error: unknown) => wanted && setAnswer({ request, problem: messageOf(error) }),
    );
    return () => void (wanted = false);
  }, [request, on]);
  const { data: current, problem } = answer.request === request ? answer : ({} as typeof answer);
  return { current, problem, last: answer.data };
}

export interface Task {
  busy: boolean;
  problem: string | null;
  /** Does nothing while the last work is still under way. */
  run: (work: () => Promise<unknown>) => void;
}

export function useTask(): Task {
  const [state, setState] = useState<{ busy: boolean; problem: string | null }>({ busy: false, problem: null });
  const running = useRef(false);
  const run = (work: () => Promise<unknown>) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true, problem: null });
    void work()
      .then(() => null, messageOf)
      .then((problem) => {
        running.current = false;
        setState({ busy: false, problem });
      });
  };
  return { ...state, run };
}

export function useSettled<Value>(value: Value, delay = 200): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), delay);
    return () => clearTimeout(timer);
  }, [value, delay]);
  return settled;
}

export function usePageTitle(title: string): void {
  useEffect(() => void (pageTitle.value = title), [title]);
}

/** An `onSubmit` that stays on the page. */
export const submitting = (act: () => void) => (event: Event) => {
  event.preventDefault();
  act();
};

/** An `onInput` that hands on the field's value. */
export const typing = (set: (value: string) => void) => (event: { currentTarget: { value: string } }) =>
  set(event.currentTarget.value);

/** Counts how often the person has come back to this window, from where they may have changed files. */
export function useReturns(): number {
  const [count, setCount] = useState(0);
  useEffect(() => {
    const note = () => setCount((last) => last + 1);
    addEventListener("focus", note);
    return () => removeEventListener("focus", note);
  }, []);
  return count;
}

/** Loads again after the milliseconds that `waitAfter` gives for an answer, but not in a hidden tab or after a failure. */
export function usePolled<Data>(path: string, waitAfter: (data: Data) => number | false, version?: unknown) {
  const loaded = useLoaded<Data>(path, version);
  const { data, loading, reload } = loaded;
  const wait = !loading && data !== undefined && waitAfter(data);
  useEffect(() => {
    if (!wait) return;
    const timer = setInterval(() => document.hidden || reload(), wait);
    return () => clearInterval(timer);
  }, [wait, reload]);
  return loaded;
}
