"""The JSON API. Parameters are named as the command line's options, and replies are its JSON."""

from dataclasses import asdict
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, ConfigDict, Field, create_model, model_validator
from starlette.responses import JSONResponse

from ...schemas.findings import LintReport
from ...schemas.hits import SearchReply
from ...schemas.replies import Context, Links, Listing, Shown, WikiLinks
from ...schemas.request import FILTER_HELP, RANKERS, SINGLE_FILTERS
from ...schemas.status import History, Status
from .freshness import wait_for_saves
from .mcp.replies import Replies
from .requests import catalog_of

# `hf:` is left out: it would let a client name a file to read or a model to download.
_Tokenizer = Literal["o200k_base", "cl100k_base"] | None


class Fault(BaseModel):
    """The cause of a failure."""

    code: str
    message: str


class Failure(BaseModel):
    """The reply to a request that failed."""

    error: Fault


class _Parameters(BaseModel):
    """A misspelt name is refused, since a filter that was silently dropped gives wrong hits."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _allow_hyphens(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name.replace("-", "_"): value for name, value in given.items()}


_FILTERS: dict[str, Any] = {
    name: (str | None, Field(None, description=text))
    if name in SINGLE_FILTERS
    else (list[str], Field([], description=text))
    for name, (_, text, _) in FILTER_HELP.items()
}


class _Filtered(create_model("Filters", __base__=_Parameters, **_FILTERS)):  # type: ignore[misc]
    """What `list`, `search` and `context` share."""


class _List(_Filtered):
    k: int = Field(20, description="The most hits to give.")
    sort: Literal["relevance", "updated", "title"] = "updated"
    offset: int = Field(0, description="How many hits to skip.")


class _Query(_Filtered):
    query: list[str] = Field(alias="q", description="Words or a question, in English or Chinese.")
    also: list[str] = Field([], description="Other wordings of it, for five in all.")
    k: int = Field(10, description="The most hits to give.")
    ranker: str | None = Field(None, description=f"{', '.join(RANKERS)}. Default: the server's.")
    no_translate: bool = Field(False, description="Use no dictionary and no glossary.")
    no_collapse: bool = Field(False, description="List copies and translations as hits.")
    min_coverage: float = Field(0, description="The share of the query that a hit must match.")


class _Search(_Query):
    sort: Literal["relevance", "updated", "title"] = "relevance"
    offset: int = Field(0, description="How many hits to skip.")
    facets: bool = Field(False, description="Count the matches by tag, source, kind and language.")
    explain: bool = Field(False, description="Give each hit the shares of its score.")


class _Context(_Query):
    budget: int | None = Field(None, description="Tokens for the text. Default: the server's.")
    tokenizer: _Tokenizer = Field(None, description="Default: the server's.")


class _Show(_Parameters):
    id: str = Field(description="An id, path, title, alias or `[[wikilink]]`.")
    section: str | None = Field(None, description="Only this heading's section, or this skill.")
    lines: str | None = Field(None, description="Only these lines, such as `10:40`.")
    page: int | None = Field(None, description="Only this page of a PDF, or this slide.")
    budget: int | None = Field(None, description="Cut the text to this many tokens.")
    tokenizer: _Tokenizer = None


class _Links(_Parameters):
    id: str | None = Field(
        None, description="As for `/api/show`. Omit it for the wiki's broken links and orphans."
    )


class _Lint(_Parameters):
    path: list[str] = Field([], description="Only these files and folders, from that of mulu.toml.")
    rule: list[str] = Field([], description="Run only these rules.")
    language: Literal["en", "zh"] = Field("en", description="The language of the messages.")


class _Runs(_Parameters):
    since: str | None = Field(None, description="A date, or an age such as `7d`.")


router = APIRouter(prefix="/api", responses={"4XX": {"model": Failure}, "5XX": {"model": Failure}})


def _answer(request: Request, method: str, *arguments: Any, **options: Any) -> JSONResponse:
    """Call a method of `Catalog` for the one who asks, once the index has what was saved."""
    wait_for_saves(request.app.state.refresher)
    reply = getattr(catalog_of(request), method)(*arguments, **options)
    if isinstance(reply, SearchReply | Context) and catalog_of(request).identity.caller:
        reply.warnings = _replies(request).public_warnings(reply.warnings, has_fallen_back=False)
    return JSONResponse(asdict(reply))


def _replies(request: Request) -> Replies:
    replies: Replies = request.app.state.replies
    return replies


@router.get("/search", response_model=SearchReply)
def search(request: Request, given: Annotated[_Search, Query()]) -> JSONResponse:
    """Find the best records for a query, as `mulu search` does."""
    return _answer(request, "search", **given.model_dump(exclude_none=True))


@router.get("/context", response_model=Context)
def context(request: Request, given: Annotated[_Context, Query()]) -> JSONResponse:
    """Give a model the best passages within a token budget, as `mulu context` does."""
    settings = _replies(request).settings
    options = {"tokenizer": settings.tokenizer} | given.model_dump(exclude_none=True)
    budget = settings.budget if given.budget is None else given.budget
    return _answer(request, "context", **options | {"budget": min(budget, settings.max_budget)})


@router.get("/list", response_model=Listing)
def list_records(request: Request, given: Annotated[_List, Query()]) -> JSONResponse:
    """Browse with no query, as `mulu list` does."""
    return _answer(request, "list", **given.model_dump())


@router.get("/show", response_model=Shown)
def show(request: Request, given: Annotated[_Show, Query()]) -> JSONResponse:
    """Give one record's text, as `mulu show` does."""
    return _answer(request, "show", given.id, **given.model_dump(exclude={"id"}))


@router.get("/links", response_model=Links | WikiLinks)
def links(request: Request, given: Annotated[_Links, Query()]) -> JSONResponse:
    """Give a page's links, or the wiki's broken links and orphans, as `mulu links` does."""
    return _answer(request, "links", given.id)


@router.get("/lint", response_model=LintReport)
def lint(request: Request, given: Annotated[_Lint, Query()]) -> JSONResponse:
    """Find what is wrong with the wiki's files as they are now, as `mulu lint` does."""
    return _answer(request, "lint", given.path, rule=given.rule, language=given.language)


@router.get("/status", response_model=Status)
def status(request: Request) -> JSONResponse:
    """Say what is indexed and what is pending, as `mulu status` does."""
    return _answer(request, "status")


@router.get("/runs", response_model=History)
def runs(request: Request, given: Annotated[_Runs, Query()]) -> JSONResponse:
    """Give what each run changed and cost, as `mulu runs` does."""
    return _answer(request, "runs", since=given.since)
