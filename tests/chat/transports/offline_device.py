"""The device's real process and the real neonize, with the Go library that would dial WhatsApp taken out.

Run as `offline_device.py PORT ...`. It takes events from the test on that loopback port, and tells it of each call.
"""

import ctypes
import itertools
import json
import os
import socket
import sys

import neonize.aioze.client
from neonize.proto import Neonize_pb2 as proto
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message
from neonize.utils.jid import build_jid

from bridge.chat.transports.linked.process import main


class Library:
    def __init__(self, port):
        self._test = socket.create_connection(("127.0.0.1", port))
        self._ids = itertools.count(1)

    def _tell(self, **call):
        self._test.sendall(json.dumps(call).encode() + b"\n")

    def Neonize(self, keys, uuid, _jid, _size, _new, _level, on_qr, _login, on_event, _log, wanted, *_):
        print("Login event: code", flush=True)
        with open(keys, "ab") as file:
            file.write(b"keys")
        self._tell(connect=os.getpid())
        for line in self._test.makefile():
            code, content = json.loads(line)
            data = ctypes.create_string_buffer(bytes.fromhex(content))
            if code == "qr":
                on_qr(None, ctypes.addressof(data))
            elif code in bytes(wanted):
                on_event(uuid, ctypes.addressof(data), len(data) - 1, code)
        return b""

    def GetMe(self, _):
        return proto.Device(JID=build_jid("15550001111"), LID=build_jid("900", "lid")).SerializePartialToString()

    def GetPNFromLID(self, _, jid, _size):
        known = proto.JID.FromString(jid).User == "777"
        answer = {"Jid": build_jid("15552223333")} if known else {"Error": "not found"}
        return proto.GetJIDFromStoreReturnFunction(**answer).SerializeToString()

    def GetLIDFromPN(self, *_):
        return proto.GetJIDFromStoreReturnFunction(Error="not found").SerializeToString()

    def SendMessage(self, _, to, _size, message, _length):
        jid, message = proto.JID.FromString(to), Message.FromString(message)
        if message.conversation.startswith("fail: "):
            return proto.SendMessageReturnFunction(Error=message.conversation).SerializeToString()
        if message.conversation == "panic":
            os._exit(2)
        self._tell(to=f"{jid.User}@{jid.Server}", **{field.name: str(value) for field, value in message.ListFields()})
        sent = proto.SendResponse(ID=f"SENT{next(self._ids)}")
        return proto.SendMessageReturnFunction(SendResponse=sent).SerializePartialToString()

    def SendChatPresence(self, _, to, *rest):
        self._tell(typing=proto.JID.FromString(to).User)
        return b""

    def DownloadAny(self, _, message, _size):
        image = Message.FromString(message).imageMessage
        self._tell(download=image.directPath, url=image.URL)
        return proto.DownloadReturnFunction(Binary=bytes(int(image.directPath[1:]))).SerializeToString()

    def Logout(self, _):
        self._tell(logout=True)
        return b""

    def Stop(self, _):
        pass


neonize.aioze.client.gocode = Library(int(sys.argv.pop(1)))
# If an upgrade of neonize calls the library by another way, stop here, before anything is dialled.
assert neonize.aioze.client.GoCode.__getattr__.__globals__["gocode"] is neonize.aioze.client.gocode
assert "gocode" in neonize.aioze.client.async_gocode.Neonize.__code__.co_names
assert neonize.aioze.client.NewAClient("unused")._NewAClient__client is neonize.aioze.client.async_gocode
main()
