"""A2A agents on the SDK's own server. The first word of a message picks what the agent does."""

import asyncio
import json
from contextlib import contextmanager
from types import SimpleNamespace

from a2a import types
from a2a.helpers import new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from google.protobuf.json_format import ParseDict
from sources.live_servers import asgi_server
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

ID = "live:#Billing"


class Billing(AgentExecutor):
    def __init__(self, agent):
        self.agent = agent

    async def execute(self, context, queue):
        self.agent.received.append(said := context.get_user_input())
        word, _, rest = said.partition(" ")
        if word == "hello":
            return await queue.enqueue_event(
                new_text_message("你好", context_id=context.context_id)
            )
        if not (task := context.current_task):
            await queue.enqueue_event(task := new_task_from_user_message(context.message))
        updater = TaskUpdater(queue, task.id, task.context_id)

        def saying(*texts):
            return updater.new_agent_message([types.Part(text=text) for text in texts])

        if word == "refund":
            return await updater.requires_input(saying("Which order?"))
        if word == "fail":
            return await updater.failed(saying("Closed since May 1", "2 bills are late."))
        if word == "crash":
            raise RuntimeError("out of cheese")
        await updater.start_work(saying("Looking it up."))
        while word == "slow" and not self.agent.may_finish:
            await asyncio.sleep(0.02)
        if word == "files":
            data = types.Part()
            ParseDict({"order": 7, "total": 7.5}, data.data)
            picture = types.Part(raw=b"png", media_type="image/png")
            await updater.add_artifact([data, picture, types.Part(url=rest, filename="bill.pdf")])
        elif word != "chatty":
            await updater.add_artifact([types.Part(text="Done: ")], "answer")
            await updater.add_artifact([types.Part(text=said)], "answer", append=True)
        return await updater.complete()

    async def cancel(self, context, queue):
        self.agent.received.append("cancelled")
        await TaskUpdater(queue, context.task_id, context.context_id).cancel()


def card_for(url, version="1.0", streaming=True, binding="JSONRPC"):
    """A card in the shape of its version."""
    card = {"name": "Billing", "description": "发票 refunds", "version": "1", "skills": []}
    card["capabilities"] = {"streaming": streaming}
    if version.startswith("0"):
        return card | {"url": url, "protocolVersion": version, "preferredTransport": binding}
    interface = {"url": url, "protocolBinding": binding, "protocolVersion": version}
    return card | {"supportedInterfaces": [interface]}


@contextmanager
def agent_server():
    """An agent with JSON-RPC at /rpc/ and HTTP+JSON at /rest, in both versions.

    It has a `card` to edit, the messages that it `received`, and the `requests` made to it.
    """
    agent = SimpleNamespace(received=[], requests=[], may_finish=False, card=None)
    streaming = types.AgentCard(capabilities=types.AgentCapabilities(streaming=True))
    handler = DefaultRequestHandler(Billing(agent), InMemoryTaskStore(), streaming)
    app = Starlette(
        routes=[
            Route("/.well-known/agent-card.json", lambda _: JSONResponse(agent.card)),
            *create_jsonrpc_routes(handler, "/rpc/", enable_v0_3_compat=True),
            *create_rest_routes(handler, enable_v0_3_compat=True, path_prefix="/rest"),
        ]
    )

    async def noting(scope, receive, send):
        if scope["type"] != "http":
            return await app(scope, receive, send)
        headers = {name.decode(): value.decode() for name, value in scope["headers"]}
        agent.requests.append(
            seen := SimpleNamespace(path=scope["path"], headers=headers, rpc=None)
        )

        async def reading():
            if (event := await receive()).get("body"):
                seen.rpc = json.loads(event["body"]).get("method")
            return event

        return await app(scope, reading, send)

    with asgi_server(noting) as agent.url:
        try:
            yield agent
        finally:
            agent.may_finish = True
