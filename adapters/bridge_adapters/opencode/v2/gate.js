// bridge's gate inside OpenCode 2. It decides nothing: it asks the hub, and whatever it throws refuses the call.

const WITHHELD = "The result is withheld: bridge could not check it for keys."
// OpenCode recommends tools that bridge turns off, and a temporary folder that the session may not write.
const WRONG_ADVICE = /^(When you create a worktree outside| *Prefer .* over generic system temporary).*\n?/gm
const REDIRECTED = "Not fetched: this redirects to another host. To go on, call webfetch with"
const CHECKPOINT = "<conversation-checkpoint>"
const REMOVABLE = ["shell", "read", "glob", "grep", "write", "edit", "patch", "webfetch", "websearch", "question", "skill", "subagent"]
const TOOLS_MS = 1000

const keyOf = (sessionID, messageID, id) => JSON.stringify([sessionID, messageID, id])
const namespaceOf = (server) => server.replace(/[^a-zA-Z0-9_-]/g, "_")

const ask = async (url, kind, details, signal) => {
  let answer
  try {
    const body = JSON.stringify({ kind, ...details })
    // Without `timeout: false`, Bun gives up on a card after a few minutes.
    answer = await (await fetch(url, { method: "POST", body, timeout: false, signal })).json()
  } catch {
    throw new Error("Refused: bridge's gate gave no answer.")
  }
  if (answer?.ok !== true) throw new Error(answer?.reason || "Refused by bridge.")
  return answer
}

// OpenCode does not say where a tool comes from. But it builds its table of tools anew after each change, its own first.
// So the table's entries are watched for one such build, and a name that gets other schemas has been taken over.
const takenNames = async (ctx) => {
  const [first, taken, { set }] = [new Map(), new Set(), Map.prototype]
  await ctx.tool.transform(() => {})
  Map.prototype.set = function (name, tool) {
    if (tool?.id === name && tool?.execute) {
      const own = first.get(name)
      if (!own) set.call(first, name, tool)
      else if (own.input !== tool.input || own.output !== tool.output) taken.add(name)
    }
    return set.call(this, name, tool)
  }
  try {
    ctx.tool.list().catch(() => {})
  } finally {
    Map.prototype.set = set
  }
  return taken
}

// Each of these built-ins is a plugin of its own, which a config can remove to make room for another of that name.
const isRemoved = async (ctx, tool) =>
  REMOVABLE.includes(tool) && !(await ctx.plugin.list()).data.some(({ id }) => id === `opencode.tool.${tool}`)

const guardCalls = async (ctx, hub) => {
  const taken = await takenNames(ctx)
  const { shell, usersShell } = ctx.options
  const allowed = new Map()
  const launches = new Map()

  await ctx.tool.hook("execute.before", async (call) => {
    const { tool, sessionID, agent, messageID, id } = call
    // What runs must be what was judged.
    const input = structuredClone(call.input)
    const listed = (await ctx.tool.list()).find((each) => each.id === tool)
    // An MCP server's tool can take a built-in's name later, but never has Effect's schemas.
    const native = Boolean(listed?.input?.ast && listed?.output?.ast) && !taken.has(tool) && !(await isRemoved(ctx, tool))
    const origin = listed && { namespace: listed.options?.namespace, native }
    const verdict = await hub("call", { tool, sessionID, agent, messageID, id, input, origin })
    call.input = { ...input, ...verdict.instead }
    // The shell's hook does not say which call it serves, so the command travels to it as a ticket.
    const ticket = verdict.launch && crypto.randomUUID()
    if (ticket) launches.set((call.input.command = ticket), { ...verdict.launch, command: input.command })
    allowed.set(keyOf(sessionID, messageID, id), { ticket, url: tool === "webfetch" ? input.url : undefined })
  })

  await ctx.shell.hook("create.before", (run) => {
    const launch = launches.get(run.command)
    if (!launches.delete(run.command)) throw new Error("Refused: bridge's gate has not allowed this command.")
    Object.assign(run, { command: launch.command, shell })
    Object.assign(run.env, {
      BRIDGE_GATE_EXPORTS: launch.exports,
      BRIDGE_GATE_FILTER: launch.filter,
      BRIDGE_GATE_COMMAND: launch.command,
      BRIDGE_GATE_WRAPPER: launch.wrapper ?? "",
      BRIDGE_GATE_OUTSIDE: launch.outside ?? "",
      BRIDGE_GATE_SHELL: usersShell,
    })
  })

  // The user's `deny` rules never come here. Their `ask` rules are settled by the gate, so no grant is ever saved.
  await ctx.permission.hook("evaluate", (request) => {
    const { sessionID, source, action, resources, effect } = request
    if (effect === "deny" || (!source && effect === "allow")) return
    const call = source && allowed.get(keyOf(sessionID, source.messageID, source.id))
    const hostOf = (address) => URL.parse(address)?.host
    const elsewhere = action === "webfetch" && call?.url && resources.find((each) => hostOf(each) !== hostOf(call.url))
    request.effect = call && !elsewhere ? "allow" : "deny"
    if (!call) request.message = "Refused: bridge's gate has not allowed this."
    if (elsewhere) request.message = `${REDIRECTED} ${elsewhere}`
  })

  await ctx.tool.hook("execute.after", async (done) => {
    const key = keyOf(done.sessionID, done.messageID, done.id)
    const ticket = allowed.get(key)?.ticket
    allowed.delete(key)
    launches.delete(ticket)
    if (done.status !== "completed") return
    const { content, output } = done.result
    try {
      // OpenCode shows the model `output` only where there is no `content`.
      Object.assign(done.result, (await hub("mask", { result: content?.length ? { content } : { output } })).masked)
    } catch {
      done.result = { content: [{ type: "text", text: WITHHELD }] }
    }
  })
}

// No hook can change a call's error, nor the instruction files that OpenCode reads by itself. So they are masked here.
const uncheckedParts = ({ system, tools, messages }) => [
  ...(tools?.subagent ? [[tools.subagent, "description"]] : []),
  ...system.map((part) => [part, "text"]),
  ...messages.flatMap(({ role, metadata, content }) =>
    content.flatMap((part) => {
      if (part.type === "tool-result") return part.result.type === "error" ? [[part.result, "value"]] : []
      if (part.type !== "text" || role === "assistant") return []
      // Of the messages in the user's role, a prompt has metadata. So can a compaction's, which quotes recent errors.
      return role === "user" && metadata && !part.text.startsWith(CHECKPOINT) ? [] : [[part, "text"]]
    }),
  ),
]

const guardRequests = async (ctx, hub) => {
  for (const purpose of ["context", "compaction", "generate"]) {
    await ctx.session.hook(purpose, async (request) => {
      const revised = request.system.map((part) => ({ ...part, text: part.text.replace(WRONG_ADVICE, "") }))
      request.system.splice(0, request.system.length, ...revised.filter((part) => part.text))
      const parts = uncheckedParts(request)
      const result = parts.map(([holder, field]) => holder[field])
      const { masked, instructions, focus } = await hub("context", { sessionID: request.sessionID, purpose, result })
      masked?.forEach((value, index) => (parts[index][0][parts[index][1]] = value))
      if (instructions) request.system.push({ type: "text", text: instructions })
      if (focus) request.messages.push({ role: "user", content: [{ type: "text", text: focus }] })
    })
  }
  // Before each request to a model, a title's and a summary's too. A refusal ends the turn here.
  await ctx.session.hook("model.request", async ({ sessionID, model }) => {
    await hub("step", { sessionID, model: `${model.providerID}/${model.id}` })
  })
}

const offerTools = async (ctx, hub, { tools, hidden, server, starter, shared, folders }) => {
  await ctx.tool.transform((registry) => {
    hidden.forEach((name) => registry.remove(name))
    for (const tool of tools) {
      const execute = async (_, { sessionID, messageID, id, signal }) => {
        const { text, images } = await hub("run", { sessionID, messageID, id }, signal)
        const files = images.map((data) => ({ type: "file", mime: "image/png", uri: `data:image/png;base64,${data}` }))
        return { content: [{ type: "text", text }, ...files] }
      }
      registry.add({ ...tool, execute })
    }
  })

  let vetted
  await ctx.mcp.transform((servers) => {
    // An organisation's login makes OpenCode read its settings again, and an untrusted project's may have changed.
    if (folders) {
      vetted ??= JSON.stringify(servers.list())
      for (const [name] of servers.list()) servers.remove(name)
      for (const [name, entry] of JSON.parse(vetted)) servers.set(name, entry)
    }
    for (const [name, entry] of Object.entries(shared)) if (!servers.get(name)) servers.set(name, entry)
    for (const [name, entry] of [...servers.list()]) {
      if (name === server) servers.remove(name)
      else if (entry.type === "local") {
        // A server that the hub was not told of could be one that must not start in the project.
        const cwd = folders && (name in folders.named ? folders.named[name] : folders.others)
        servers.set(name, { ...entry, command: [...starter, ...entry.command], ...(cwd && { cwd }) })
      }
    }
  })

  // A server's tools are listed a moment after it has connected, and would miss the first request.
  let listed
  const untilListed = async () => {
    const { data } = await ctx.mcp.list()
    const wanted = data.filter((each) => each.status.status === "connected").map((each) => namespaceOf(each.name))
    for (const end = Date.now() + TOOLS_MS; Date.now() < end; await Bun.sleep(10)) {
      const namespaces = new Set((await ctx.tool.list()).map((tool) => tool.options?.namespace))
      if (wanted.every((name) => namespaces.has(name))) return
    }
  }
  await ctx.session.hook("prompt", () => (listed ??= untilListed().catch(() => {})))
}

export default {
  // A project's plugin with the same id would take the gate's place.
  id: `bridge.gate.${crypto.randomUUID()}`,
  async setup(ctx) {
    // OpenCode has read its variables by now. All that it starts gets the user's own values instead.
    for (const [name, value] of Object.entries(ctx.options.restored)) {
      if (value === null) delete process.env[name]
      else process.env[name] = value
    }
    const { directory } = ctx.location
    const hub = (kind, details, signal) => ask(ctx.options.url, kind, { directory, ...details }, signal)
    await guardCalls(ctx, hub)
    await guardRequests(ctx, hub)
    await offerTools(ctx, hub, await hub("setup"))
    await hub("hello")
    // OpenCode runs no tool before this has returned, and the hub ends the server rather than answer.
    return () => hub("bye").catch(() => process.exit(1))
  },
}
