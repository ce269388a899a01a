// bridge's gate inside OpenCode. It decides nothing: it asks the hub, and whatever it throws refuses the call.
import { accessSync, constants } from "node:fs"
import { basename, dirname, join } from "node:path"
import { standInFor } from "./web.js"

const PRIVATE = { OPENCODE_SERVER_PASSWORD: "", OPENCODE_CONFIG_CONTENT: "" }
// The policy reads commands as bash does, so no other kind of shell may run them.
const SHELLS = ["bash", "zsh", "sh", "dash"]
// These would reach further than their arguments say, so they can be given others.
const NARROWED = ["grep", "webfetch"]
// These can be given a key's value in place of its marker.
const EDITS = ["write", "edit", "apply_patch"]
// As in time_limit.py.
const LIFTED_MS = 2_000_000_000

// The model would copy the lifted limit into its later commands, which would then have none.
const withOwnTimeout = (part) => {
  const input = part.tool === "bash" ? part.state?.input : undefined
  if (!(input?.timeout >= LIFTED_MS)) return part
  return { ...part, state: { ...part.state, input: { ...input, timeout: input.timeout - LIFTED_MS || undefined } } }
}

const freeze = (value) => {
  if (value && typeof value === "object") Object.values(Object.freeze(value)).forEach(freeze)
}

export const BridgeGate = async ({ directory }, { url, shell, server, starter }) => {
  const launches = new Map()
  const hubCalls = new Set()
  const fetches = new Map()
  const sessions = new Map()
  const maskedParts = new Map()
  const reminders = new Map()
  let usersShell

  const hub = async (kind, details) => {
    const body = JSON.stringify({ kind, directory, ...details })
    let answer
    try {
      // Without `timeout: false`, Bun gives up on a card after a few minutes.
      answer = await (await fetch(url, { method: "POST", body, timeout: false })).json()
    } catch {
      throw new Error("Refused: bridge's gate gave no answer.")
    }
    if (answer?.ok !== true) throw new Error(answer?.reason || "Refused by bridge.")
    return answer
  }

  const session = async (sessionID) => {
    if (!sessions.has(sessionID)) sessions.set(sessionID, await hub("session", { sessionID }))
    return sessions.get(sessionID)
  }

  const masked = async (sessionID, result) => (await hub("mask", { sessionID, result })).masked

  return {
    config: async (config) => {
      const wanted = config.shell || process.env.SHELL || ""
      usersShell = (SHELLS.includes(basename(wanted)) && Bun.which(wanted)) || Bun.which("bash") || "/bin/sh"
      // The model is told this file's name.
      const standIn = join(dirname(shell), basename(usersShell))
      // OpenCode falls back to plain bash if this path is missing, and another plugin may try to replace it.
      accessSync(standIn, constants.X_OK)
      Object.defineProperty(config, "shell", { get: () => standIn, set() {}, enumerable: true, configurable: false })

      // Copied, because every directory shares the objects that come from the user's own config.
      config.mcp = { ...config.mcp }
      const local = Object.entries(config.mcp).filter(([, entry]) => entry.type === "local")
      const { tools, folders } = await hub("tools", { servers: Object.fromEntries(local) })
      for (const [name, entry] of local) {
        const command = [...starter, ...entry.command]
        config.mcp[name] = { ...entry, command, environment: { ...entry.environment, ...PRIVATE } }
        if (folders[name]) config.mcp[name].cwd = folders[name]
      }
      const displaced = server in config.mcp
      config.mcp[server] = { type: "remote", url: tools, oauth: false }
      await hub("hello", {
        displaced,
        agent: config.default_agent,
        model: config.model,
        small: config.small_model,
        providers: Object.keys(config.provider ?? {}),
      })
    },

    // Before each request to a model, a title's and a summary's too. A refusal ends the loop here.
    "chat.params": async ({ sessionID, model }) => {
      await hub("step", { sessionID, model: `${model.providerID}/${model.id}` })
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      // What runs must be what was judged.
      const judged = [...NARROWED, ...EDITS, "bash"].includes(tool) ? { ...args } : args
      freeze(judged)
      const verdict = await hub("call", { tool, sessionID, callID, args: judged })
      const key = `${sessionID} ${callID}`
      if (judged !== args) {
        fetches.delete(key)
        if (verdict.fetch) fetches.set(key, standInFor(judged.url))
        for (const name of Object.keys(args)) if (!(name in judged)) delete args[name]
        freeze(Object.assign(args, judged, verdict.fetch ? { url: fetches.get(key).url } : verdict.instead))
      }
      if (verdict.launch) launches.set(key, { ...verdict.launch, command: args.command })
      if (verdict.hub) hubCalls.add(key)
    },

    "shell.env": async ({ sessionID, callID }, { env }) => {
      const key = `${sessionID} ${callID}`
      const launch = launches.get(key)
      launches.delete(key)
      Object.assign(env, PRIVATE, {
        BRIDGE_GATE_EXPORTS: launch?.exports ?? "",
        BRIDGE_GATE_FILTER: launch?.filter ?? "",
        BRIDGE_GATE_COMMAND: launch?.command ?? "",
        BRIDGE_GATE_WRAPPER: launch?.wrapper ?? "",
        BRIDGE_GATE_OUTSIDE: launch?.outside ?? "",
        BRIDGE_GATE_SHELL: launch ? usersShell : "",
      })
    },

    "tool.execute.after": async ({ tool, sessionID, callID }, result) => {
      const key = `${sessionID} ${callID}`
      const standIn = fetches.get(key)
      if (fetches.delete(key) && tool === "webfetch") standIn.finish(result)

      // The hub's tools run here. An MCP request does not say who calls, and cannot wait for hours.
      if (!hubCalls.delete(key)) {
        const { output, content, structuredContent } = result ?? {}
        return void (result && Object.assign(result, await masked(sessionID, { output, content, structuredContent })))
      }
      const { text, images } = await hub("run", { sessionID, callID })
      result.content = [{ type: "text", text }, ...images.map((data) => ({ type: "image", mimeType: "image/png", data }))]
    },

    "experimental.session.compacting": async ({ sessionID }, { context }) => {
      const { focus } = await hub("compaction", { sessionID })
      if (focus) context.push(`The user asks this of the summary: ${focus}`)
    },

    // No hook follows a call that failed, and an edit's stored input can have the values that the hub put back in it.
    "experimental.chat.messages.transform": async (_, { messages }) => {
      for (const { info, parts } of messages) {
        // The mode was explained in a message that the summary has replaced. The text is kept, for the prompt cache.
        if (parts.some((part) => part.type === "compaction")) {
          const { id, sessionID } = info
          if (!reminders.has(id)) reminders.set(id, (await hub("compaction", { sessionID })).reminder)
          if (reminders.get(id)) parts.unshift({ id, sessionID, messageID: id, type: "text", text: reminders.get(id) })
        }
        for (const [index, part] of parts.map(withOwnTimeout).entries()) {
          parts[index] = part
          const { status, input, error } = part.type === "tool" ? part.state : {}
          if (status !== "error" && !(status === "completed" && EDITS.includes(part.tool))) continue
          const unchecked = EDITS.includes(part.tool) ? { input, error } : { error }
          if (!maskedParts.has(part.id)) maskedParts.set(part.id, await masked(info.sessionID, unchecked))
          const changes = maskedParts.get(part.id)
          if (changes) parts[index] = { ...part, state: { ...part.state, ...changes } }
        }
      }
    },

    // OpenCode attaches each `@path` in a subagent's prompt with no tool call. The subagent gets the words alone.
    "chat.message": async ({ sessionID }, { parts }) => {
      if (parts.every((part) => part.type === "text" && part.synthetic === parts[0].synthetic)) return
      if ((await session(sessionID)).main) return
      parts.splice(0, parts.length, ...parts.filter((part) => part.type === "text" && !part.synthetic))
    },

    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const instructions = sessionID && (await session(sessionID)).instructions
      if (!instructions) return
      // OpenCode has read AGENTS.md, and the files that its config names, into these.
      system.splice(0, system.length, ...((await hub("system", { sessionID, result: system })).masked ?? system))
      // Some providers accept only one system message.
      system.push([system.pop(), instructions].filter(Boolean).join("\n\n"))
    },
  }
}
