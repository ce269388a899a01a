// Runs first in a previewed page, so that it works as it would at localhost. The page can undo all of this, and gains
// nothing by it: the headers and the frame are what contain it.
(() => {
  document.currentScript.remove(); // A framework that hydrates the page expects only its own elements.
  const host = location.host.replace(/^\d+\./, "");
  const domain = host.replace(/:\d+$/, "");
  const ownPort = /^\d+/.exec(location.host)[0];
  const tell = (news) => parent === window || parent.postMessage(news, `http://${host}`);
  const isInFrame = (location.ancestorOrigins?.[0] ?? `http://${host}`) === `http://${host}`;

  /** An address of one of the session's ports, as the preview has it. Any other stays as it is. */
  function inside(given) {
    let url;
    try {
      url = new URL(given, document.baseURI);
    } catch {
      return given;
    }
    const isLocal = /^(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\])$/.test(url.hostname);
    // Many pages put another port after their own name.
    const isOtherPort = url.hostname === location.hostname && url.port !== location.port;
    if (!/^(http|ws):$/.test(url.protocol) || !(isLocal || isOtherPort)) return given;
    const port = url.port === location.port ? ownPort : url.port || 80;
    return `${url.protocol}//${port}.${host}${url.pathname}${url.search}${url.hash}`;
  }

  const { fetch } = window;
  window.fetch = async (what, options) => {
    if (!(what instanceof Request)) return fetch(inside(what), options);
    if (inside(what.url) === what.url) return fetch(what, options);
    const request = new Request(what, options);
    const { method, headers, credentials, signal, redirect, cache, mode } = request;
    const body = /^(GET|HEAD)$/.test(method) ? undefined : await request.blob();
    return fetch(inside(request.url), { method, headers, credentials, signal, redirect, cache, mode, body });
  };
  const { open } = XMLHttpRequest.prototype;
  XMLHttpRequest.prototype.open = function (method, url, ...rest) {
    return open.call(this, method, inside(url), ...rest);
  };
  for (const name of ["WebSocket", "EventSource"]) {
    window[name] = new Proxy(window[name], {
      construct: (kind, [url, ...rest], made) => Reflect.construct(kind, [inside(url), ...rest], made),
    });
  }

  // These are the attributes that the hub gives a server's cookies.
  const cookies = Object.getOwnPropertyDescriptor(Document.prototype, "cookie");
  Object.defineProperty(Document.prototype, "cookie", {
    ...cookies,
    set(cookie) {
      const scope = /^\s*__host-/i.test(cookie) ? "" : `; Domain=${domain}`;
      cookies.set.call(this, `${cookie}${scope}; Secure; SameSite=None; Partitioned`);
    },
  });

  // A blocked link would leave an error page in this one's place, and one for a new tab would do nothing.
  addEventListener("click", (event) => {
    const link = event.composedPath().find((each) => each instanceof HTMLAnchorElement);
    if (event.defaultPrevented || !/^https?:$/.test(link?.protocol)) return;
    const url = new URL(inside(link.href));
    if (!url.host.endsWith(`.${host}`)) tell({ blocked: link.href });
    else if (url.href !== link.href || /^_(blank|top)$/.test(link.target)) location.assign(url);
    else return;
    event.preventDefault();
  });

  if (!isInFrame) return;
  const tellPlace = () => tell({ at: location.pathname + location.search + location.hash });
  for (const name of ["pushState", "replaceState"]) {
    const change = History.prototype[name];
    History.prototype[name] = function (...given) {
      change.apply(this, given);
      tellPlace();
    };
  }
  for (const type of ["popstate", "hashchange", "pageshow"]) addEventListener(type, tellPlace);
  addEventListener("securitypolicyviolation", (event) => tell({ blocked: event.blockedURI }));
  addEventListener("message", ({ source, data }) => source === parent && data?.bridgeGo && history.go(data.bridgeGo));
  tellPlace();
})();
