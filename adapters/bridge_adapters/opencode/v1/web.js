// OpenCode's `webfetch` follows any redirect, to hosts that the gate never saw. It takes hold of `fetch` before plugins
// load, so wrapping that would not do. It is given a loopback address instead, and the page is fetched from here.

const MAX_BYTES = 5 * 1024 * 1024
const MAX_REDIRECTS = 20
const REDIRECTS = [301, 302, 303, 307, 308]
const PASSED_ON = ["accept", "accept-language", "user-agent"]
// Longer than `webfetch` waits. A call that fails inside OpenCode is not reported to plugins.
const LIFETIME_MS = 300_000

const isWeb = (url) => url.protocol === "http:" || url.protocol === "https:"

const content = async (response) => {
  const chunks = []
  let size = 0
  for await (const chunk of response.body ?? []) {
    if ((size += chunk.length) > MAX_BYTES) throw new Error("the page is larger than 5 MB")
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}

const page = async (url, request) => {
  const headers = [...request.headers].filter(([name]) => PASSED_ON.includes(name))
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await fetch(url, { headers, redirect: "manual", signal: request.signal })
    if (response.ok) {
      return new Response(await content(response), {
        headers: { "content-type": response.headers.get("content-type") ?? "text/plain" },
      })
    }
    await response.body?.cancel()
    if (response.status === 403 && response.headers.get("cf-mitigated") === "challenge") {
      // On this, OpenCode tries once more under another name.
      return new Response("", { status: 403, headers: { "cf-mitigated": "challenge" } })
    }
    const location = REDIRECTS.includes(response.status) && response.headers.get("location")
    if (!location) throw new Error(`the server answered with status ${response.status}`)
    const next = new URL(location, url)
    if (!isWeb(next)) throw new Error("it redirects to something other than a web address")
    if (next.host !== url.host) {
      return new Response(`Not fetched: this redirects to another host. To go on, call webfetch with ${next.href}`)
    }
    url = next
  }
  throw new Error("it redirects too many times")
}

// Returns a `url` that serves this one address, and `finish`, which throws if the fetch failed.
export const standInFor = (address) => {
  const wanted = URL.canParse(address) && new URL(address)
  if (!wanted || !isWeb(wanted)) throw new Error("The address must be a whole http:// or https:// URL.")
  const secret = `/${crypto.randomUUID()}`
  let failure
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    fetch: async (request) => {
      if (new URL(request.url).pathname !== secret) return new Response("", { status: 404 })
      try {
        return await page(wanted, request)
      } catch (error) {
        // Kept for `finish`, since OpenCode's own words for a failure would name the loopback address.
        failure = new Error(`Could not fetch ${address}: ${error.message}`)
        return new Response("")
      }
    },
  })
  const expiry = setTimeout(() => server.stop(true), LIFETIME_MS)
  return {
    url: `http://127.0.0.1:${server.port}${secret}`,
    finish: (result) => {
      clearTimeout(expiry)
      server.stop(true)
      if (failure) throw failure
      result.title = address
    },
  }
}
