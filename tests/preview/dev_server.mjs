// A session's server, on two ports. It answers as the query says, so that a test can choose its headers.

import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

async function answer(request, response) {
  const { pathname, searchParams: query } = new URL(request.url, "http://localhost");
  if (pathname.startsWith("/api/")) {
    response.setHeader("Access-Control-Allow-Origin", request.headers.origin ?? "*");
    response.end(JSON.stringify({ path: request.url, headers: request.headers, size: (await buffer(request)).length }));
  } else if (pathname === "/stream") {
    response.write("first\n", () => query.has("cut") && request.socket.destroy());
  } else {
    const headers = query.getAll("header").flatMap((each) => each.split(/: (.*)/, 2));
    response.writeHead(Number(query.get("status") ?? 200), ["Content-Type", query.get("type") ?? "text/html", ...headers]);
    response.end(query.get("body") ?? "<!doctype html><h1>Served</h1>");
  }
}

/** Sends back each short frame, and closes on "bye". */
function echo({ headers }, socket) {
  const accept = createHash("sha1").update(`${headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`);
  const protocol = headers["sec-websocket-protocol"] ? "Sec-WebSocket-Protocol: hmr\r\n" : "";
  socket.write("HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n");
  socket.write(`${protocol}Sec-WebSocket-Accept: ${accept.digest("base64")}\r\n\r\n`);
  socket.on("error", () => {});
  socket.on("data", (frame) => {
    const payload = frame.subarray(6).map((byte, index) => byte ^ frame[2 + (index % 4)]);
    if (String(payload) === "bye") socket.end(Buffer.from("\x88\x07\x0f\xa1asked", "latin1"));
    else socket.write(Buffer.from([frame[0], payload.length, ...payload]));
  });
}

const servers = [1, 2].map(() => createServer(answer).on("upgrade", echo).listen(0, "127.0.0.1"));
await Promise.all(servers.map((each) => once(each, "listening")));
console.log(servers.map((each) => each.address().port).join(" "));
