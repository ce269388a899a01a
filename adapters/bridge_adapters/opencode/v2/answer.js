// Makes each request to the model hold only the question, whose two parts the prompt carries as JSON.
export default {
  id: "bridge.answer",
  async setup(ctx) {
    await ctx.session.hook("context", (request) => {
      const prompt = request.messages.find(({ role, metadata }) => role === "user" && metadata)
      const { system, text } = JSON.parse(prompt.content.findLast((part) => part.type === "text").text)
      request.system.splice(0, request.system.length, { type: "text", text: system })
      request.messages.splice(0, request.messages.length, { role: "user", content: [{ type: "text", text }] })
      for (const name of Object.keys(request.tools ?? {})) delete request.tools[name]
    })
  },
}
