// Reads the text that a frame can show, and covers parts of it for a picture. The document itself is not changed,
// since an editor in the page would save that.
() => {
  const NAME = "bridge-key"
  const PLAIN = `::highlight(${NAME}) { color: transparent; background-color: #444 }`
  const highlight = new Highlight()
  const sheet = new CSSStyleSheet()
  const [roots, animations, covered] = [new Set(), [], new Map()]
  let pieces = []

  function gather(root) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT)
    for (let node; (node = walker.nextNode()); ) {
      if (node.nodeType === Node.TEXT_NODE) {
        const isCode = ["script", "style", "noscript"].includes(node.parentElement?.localName)
        if (!isCode || node.parentElement.checkVisibility()) pieces.push({ node, text: node.data })
        continue
      }
      if (node.shadowRoot) gather(node.shadowRoot)
      const isField = node.matches("textarea, input:not([type=password], [type=hidden])")
      const shown = [isField && node.value, isField && node.placeholder, node.localName === "img" && node.alt]
      if (node.matches("option, optgroup")) shown.push(node.label)
      for (const text of shown) if (text) pieces.push({ node, text })
      for (const pseudoElement of ["::before", "::after"]) {
        const text = getComputedStyle(node, pseudoElement).content
        if (text.includes('"')) pieces.push({ node, text, pseudoElement })
      }
    }
  }

  function blank(element, pseudoElement) {
    const whole = element.closest("select") ?? element
    animations.push(whole.animate({ filter: ["opacity(0)", "opacity(0)"] }, { fill: "both", pseudoElement }))
  }

  function coverPiece({ node, pseudoElement }, start, end) {
    if (node.nodeType !== Node.TEXT_NODE) return blank(node, pseudoElement)
    const parent = node.parentElement ?? node.getRootNode().host
    if (!node.isConnected || !parent) return
    const style = getComputedStyle(parent)
    // A highlight does not reach these, or leaves their outline.
    const isDrawn = style.textShadow !== "none" || style.backgroundClip.includes("text")
    if (isDrawn || parent.closest("svg, select, textarea")) return blank(parent)
    const root = node.getRootNode()
    if (!root.adoptedStyleSheets.includes(sheet)) root.adoptedStyleSheets.push(sheet)
    roots.add(root)
    highlight.add(new StaticRange({ startContainer: node, startOffset: start, endContainer: node, endOffset: end }))
  }

  sheet.replaceSync(PLAIN)
  return {
    // Markup can cut a value in two, and can be all that parts it from the next word. So there are two readings.
    read() {
      pieces = []
      gather(document)
      return ["", "\n"].map((between) => pieces.map((each) => each.text.toWellFormed()).join(between))
    },
    // Takes the spans of each reading, in order. Says whether any was not covered yet.
    cover(readings) {
      let isNew = false
      readings.forEach((spans, between) => {
        let [at, first] = [0, 0]
        for (const piece of pieces) {
          const { length } = piece.text
          while (spans[first]?.[1] <= at) first++
          for (let next = first; spans[next]?.[0] < at + length; next++) {
            const [start, end] = [Math.max(spans[next][0] - at, 0), Math.min(spans[next][1] - at, length)]
            const done = covered.get(piece.node) ?? new Set()
            const part = piece.node.nodeType === Node.TEXT_NODE ? `${start} ${end}` : piece.pseudoElement
            if (done.has(part)) continue
            covered.set(piece.node, done.add(part))
            coverPiece(piece, start, end)
            isNew = true
          }
          at += length + between
        }
      })
      if (isNew) CSS.highlights.set(NAME, highlight)
      return isNew
    },
    lift() {
      CSS.highlights.delete(NAME)
      for (const animation of animations) animation.cancel()
      for (const root of roots) root.adoptedStyleSheets = root.adoptedStyleSheets.filter((each) => each !== sheet)
    },
  }
}
