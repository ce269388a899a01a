// Phones show notifications only through a service worker. It caches nothing, so the panel is never older than the hub.
self.addEventListener("install", () => self.skipWaiting());
self.addEventListener("push", (event) => event.waitUntil(notify(event.data)));
self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(event.notification.data.path));
});

// A browser ends a subscription whose messages show nothing, so even one that cannot be read is shown.
async function notify(data) {
  const { title = "bridge", body = "There is news.", tag = "news", path = "/", silent = false } = read(data);
  const [shown] = await self.registration.getNotifications({ tag });
  // An open panel has said the same just before, and in more words.
  if (shown && !shown.data.pushed && Date.now() - shown.timestamp < 120_000) {
    return self.registration.showNotification(shown.title, {
      body: shown.body,
      tag,
      icon: shown.icon,
      data: shown.data,
    });
  }
  const options = { body, tag, silent, renotify: !silent, icon: "/icon-192.png", data: { path, pushed: true } };
  return self.registration.showNotification(title, options);
}

function read(data) {
  try {
    return data.json() ?? {};
  } catch {
    return {};
  }
}

async function show(wanted) {
  const path = /^(\/machines\/[\w-]+)?\/(sessions\/[\w-]+|schedules)?$/.test(wanted) ? wanted : "/";
  const [page] = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  if (!page) return self.clients.openWindow(path);
  page.postMessage({ path });
  return page.focus();
}
