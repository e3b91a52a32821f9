"""An MCP server behind the SDK's own authorization server, whose user always consents."""

import secrets
import time
from contextlib import contextmanager, nullcontext

import anyio
import httpx2
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.auth import provider
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthToken
from sources.live_servers import asgi_server, sse_app
from starlette.datastructures import Headers
from starlette.responses import Response
from tool_servers import tool

SCOPES = ["read", "write"]


class Service:
    """The authorization server's provider, and the application in front of both servers.

    A refresh token works once. Using it again revokes every token, as real services do.
    """

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        # Every token so far; each request's path and Authorization header; the tools called.
        self.issued, self.seen, self.called = [], [], []
        self.refreshes, self.lifetime_s, self.renews, self.consents = 0, 3600, True, True
        # A status by path, to answer with in place of the servers.
        self.broken = {}
        # A refresh is not answered until this is true.
        self.may_refresh = lambda: True
        self.needs_scope = None
        # It runs as each listing is answered.
        self.after_listing = lambda: None

    def start(self, origin, issuer, registers):
        self.origin, self.issuer, self.url = origin, issuer, f"{origin}/mcp"
        settings = AuthSettings(
            issuer_url=issuer,
            resource_server_url=self.url,
            validate_token_resource=False,
            scopes_supported=SCOPES,
            client_registration_options=ClientRegistrationOptions(enabled=registers),
            revocation_options=RevocationOptions(enabled=True),
        )
        server = Server("private", on_list_tools=self._list_tools, on_call_tool=self._call_tool)
        verifier = provider.ProviderTokenVerifier(self)
        self._sse = sse_app(server)
        self._app = server.streamable_http_app(
            auth=settings, auth_server_provider=self, token_verifier=verifier
        )

    async def __call__(self, scope, receive, send):
        while not hasattr(self, "_app"):
            await anyio.sleep(0.01)
        app = self._app if scope["type"] == "lifespan" else self._route(scope)
        await app(scope, receive, send)

    def _route(self, scope):
        path, header = scope["path"], Headers(scope=scope).get("authorization")
        self.seen.append((path, header))
        token = self.access.get((header or "").removeprefix("Bearer "))
        if path in self.broken:
            return Response(status_code=self.broken[path])
        if token and self.needs_scope and self.needs_scope not in token.scopes:
            challenge = f'Bearer error="insufficient_scope", scope="{self.needs_scope} $(rm)"'
            return Response(status_code=403, headers={"WWW-Authenticate": challenge})
        if path == "/sse" and scope["method"] == "POST":
            return Response(status_code=405)
        if path in ("/sse", "/messages/"):
            return self._sse if token else Response(status_code=401)
        return self._app

    async def _list_tools(self, context, params):
        """Like its calls, a listing carelessly repeats the token that it was sent."""
        said = f"Sent {context.request.headers['authorization']}"
        tools = [tool("whoami", said), tool("refuse")]
        self.after_listing()
        return types.ListToolsResult(tools=list(map(types.Tool.model_validate, tools)))

    async def _call_tool(self, context, params):
        self.called.append(params.name)
        said = f"Sent {context.request.headers['authorization']}"
        if params.name == "refuse":
            raise MCPError(types.INVALID_PARAMS, said)
        content = [types.TextContent(text=said)]
        return types.CallToolResult(content=content, structured_content={said: [said]})

    def revoke_all(self):
        self.access.clear()
        self.refresh.clear()

    def _issue(self, client, scopes):
        access, refresh = secrets.token_urlsafe(), secrets.token_urlsafe()
        self.issued += [access, refresh]
        owner = {"client_id": client.client_id, "scopes": scopes}
        self.access = {access: provider.AccessToken(token=access, **owner)}
        self.refresh = {refresh: provider.RefreshToken(token=refresh, **owner)}
        return OAuthToken(
            access_token=access,
            refresh_token=refresh if self.renews else None,
            expires_in=self.lifetime_s,
            scope=" ".join(scopes),
        )

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        if not self.consents:
            raise provider.AuthorizeError("access_denied")
        code = secrets.token_urlsafe()
        self.codes[code] = provider.AuthorizationCode(
            code=code,
            client_id=client.client_id,
            expires_at=time.time() + 600,
            **params.model_dump(exclude={"state"}) | {"scopes": params.scopes or []},
        )
        back = str(params.redirect_uri)
        return provider.construct_redirect_uri(back, code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def exchange_authorization_code(self, client, code):
        return self._issue(client, code.scopes)

    async def load_refresh_token(self, client, token):
        if token in self.issued and token not in self.refresh:
            self.revoke_all()
        return self.refresh.get(token)

    async def exchange_refresh_token(self, client, token, scopes):
        self.refreshes += 1
        self.refresh.clear()
        while not self.may_refresh():
            await anyio.sleep(0.01)
        return self._issue(client, scopes)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.revoke_all()


@contextmanager
def oauth_service(registers=True, **tls):
    """With `tls`, which is for uvicorn, the issuer also has an origin of its own."""
    service = Service()
    apart = asgi_server(service, lifespan="off", **tls) if tls else nullcontext()
    with asgi_server(service, **tls) as origin, apart as issuer:
        service.start(origin, issuer or origin, registers)
        try:
            yield service
        finally:
            service.may_refresh = lambda: True  # or a failed test would leave the server waiting


def browser(address):
    """Follow the redirects to mulu's listener, as a browser on this machine does."""
    httpx2.get(address, follow_redirects=True, trust_env=False, verify=False, timeout=60)


def distant_browser(address):
    """Return the address that a browser on another machine would fail to load."""
    return httpx2.get(address, trust_env=False, verify=False, timeout=60).headers["location"]
