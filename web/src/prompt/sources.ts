/** Asks the hub for what a prompt box offers. */

import { get, withQuery } from "../api/client";
import type { Api, Session } from "../api/types";
import { SCOPES } from "../history/scopes";
import { hostTitle, projectOf } from "../state/hub";
import { EFFORTS, MODES } from "../ui/format";
import { pathOption, ranked, type Option, type Token } from "./tokens";

/** Where a prompt will go: to a session, or to one that is yet to start in a folder. */
export interface Destination {
  session?: string;
  cwd: string;
  host: string;
}

export const destinationOf = (session: Session): Destination => ({
  session: session.id,
  cwd: projectOf(session),
  host: session.host,
});

export interface Offer {
  options: Option[];
  /** Shown below the options, or in their place. */
  note?: string;
}

const NEED_A_CONVERSATION = ["build", "compact", "context", "fork", "new", "redo", "undo"];
const MAX_OPTIONS = 50;
/** Long enough for the typing of one name, and short enough that a command which was just written shows. */
const FRESH_MS = 5000;

const recent = new Map<string, Promise<unknown>>();

function getRecent<Answer>(path: string): Promise<Answer> {
  if (!recent.has(path)) {
    const forget = () => recent.delete(path);
    const answer = get(path);
    recent.set(path, answer);
    answer.then(() => setTimeout(forget, FRESH_MS), forget);
  }
  return recent.get(path) as Promise<Answer>;
}

async function commandsAt({ session, cwd, host }: Destination): Promise<Api["SlashCommand"][]> {
  const path = session ? `sessions/${session}/commands` : withQuery("commands", { cwd, host });
  const { commands } = await getRecent<Api["SlashCommands"]>(path);
  return session ? commands : commands.filter(({ name }) => !NEED_A_CONVERSATION.includes(name));
}

const commandOption = ({ name, argument_hint, description, kind, source }: Api["SlashCommand"]): Option => ({
  insert: `/${name}`,
  label: `/${name}`,
  hint: argument_hint,
  detail: description,
  source: kind === "builtin" ? undefined : `${hostTitle(source)} ${kind}`,
});

async function argumentsOf(command: string | undefined, { host, cwd }: Destination): Promise<Option[]> {
  if (command === "model") {
    const { models } = await getRecent<Api["ModelList"]>(`hosts/${host}/models`);
    return models.map(({ id, name }) => ({ insert: id, label: id, detail: name }));
  }
  if (command === "agent") {
    const { agents } = await getRecent<Api["AgentList"]>(withQuery(`hosts/${host}/agents`, { cwd }));
    return agents.map(({ name, description }) => ({ insert: name, label: name, detail: description }));
  }
  const words = new Map([
    ["effort", [...EFFORTS, "default"]],
    ["mode", MODES],
    ["undo", Object.keys(SCOPES)],
  ]);
  return (words.get(command ?? "") ?? []).map((word) => ({ insert: word, label: word }));
}

export async function offerFor({ kind, query, command }: Token, to: Destination): Promise<Offer> {
  if (kind === "path") {
    if (!to.cwd) return { options: [], note: "Choose a folder to complete its paths." };
    const [path, cwd] = to.session ? [`sessions/${to.session}/paths`, null] : ["paths", to.cwd];
    const { paths, more } = await get<Api["PathMatches"]>(withQuery(path, { cwd, q: query }));
    return { options: paths.map(pathOption), note: more ? "More match. Type on to narrow them." : undefined };
  }
  const place = { ...to, cwd: to.cwd || "~" };
  const commands = await commandsAt(place);
  const all = kind === "command" ? commands.map(commandOption) : await argumentsOf(command, place);
  const options = ranked(all, query);
  const hint = commands.find(({ name }) => name.toLowerCase() === command)?.argument_hint;
  const usage = hint && !query ? `/${command} ${hint}` : undefined;
  return {
    options: options.slice(0, MAX_OPTIONS),
    note: options.length > MAX_OPTIONS ? "More match. Type on to narrow them." : usage,
  };
}

/** What the person has sent in that project, newest first. */
export const sentBefore = async ({ cwd }: Destination) =>
  cwd ? (await get<Api["RecentMessages"]>(withQuery("recent-messages", { cwd }))).messages : [];
