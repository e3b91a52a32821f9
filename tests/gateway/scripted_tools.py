"""A server that sends whatever a call's arguments tell it to. As a script, it runs on stdio."""

import json
import queue
import sys
import threading
import time
import uuid
from pathlib import Path

SCHEMA = {"type": "object", "properties": {"slow": {"pattern": r"^(?=a)(a+)+\1$"}}}
TOOLS = [{"name": "do", "description": "Do as told.", "inputSchema": SCHEMA}]
GREETING = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}


def told(message):
    return message.get("params", {}).get("arguments", {})


def answer(message, session):
    """`hold` makes a file and waits until it is gone. `reply` or `json` is sent back."""
    if hold := told(message).get("hold"):
        Path(hold).touch()
        while Path(hold).exists():
            time.sleep(0.01)
    state = message.get("params", {}).get("requestState")
    results = {"initialize": GREETING, "tools/list": {"tools": TOOLS}}
    usual = {"content": [{"type": "text", "text": state or session}]}
    reply = {"result": results.get(message["method"], usual)}
    if "json" in told(message):
        reply = {"result": json.loads(told(message)["json"])}
    elif not state:
        reply = told(message).get("reply", reply)
    return {"jsonrpc": "2.0", "id": message["id"]} | reply


class OverHttp:
    """For `scripted_server`: Streamable HTTP at /mcp, and HTTP+SSE at /sse.

    The arguments `status` and `headers` make a call fail, and `refusal` does so for every POST.
    """

    def __init__(self):
        self.streams, self.refusal = {}, {}

    def __call__(self, asked):
        if asked.command == "GET" and asked.path == "/sse":
            return self.stream(asked)
        if asked.command != "POST":
            return asked.reply(405)
        message = json.loads(asked.body)
        if (fault := self.refusal or told(message)).get("status"):
            return asked.reply(fault["status"], **fault.get("headers", {}))
        if told(message).get("drop"):
            return None
        if "id" not in message:
            return asked.reply(202)
        if events := self.streams.get(asked.path):
            threading.Thread(target=lambda: events.put(answer(message, asked.path))).start()
            return asked.reply(202)
        session = asked.headers.get("Mcp-Session-Id") or uuid.uuid4().hex
        headers = {"Content_Type": "application/json", "Mcp_Session_Id": session}
        return asked.reply(200, answer(message, session), **headers)

    def stream(self, asked):
        events = self.streams[path := f"/{uuid.uuid4().hex}"] = queue.Queue()
        start = f"event: endpoint\ndata: {path}\n\n".encode()
        asked.reply(200, start, Content_Type="text/event-stream")
        while True:  # until the client has gone
            try:
                asked.wfile.write(f"data: {json.dumps(events.get(timeout=0.1))}\n\n".encode())
            except queue.Empty:
                asked.wfile.write(b":\n\n")


def _respond(message, session):
    sys.stdout.write(json.dumps(answer(message, session)) + "\n")
    sys.stdout.flush()


if __name__ == "__main__":
    session = uuid.uuid4().hex
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            threading.Thread(target=_respond, args=(message, session), daemon=True).start()
