"""The Lint page: what is wrong with the wiki, by rule."""

from itertools import groupby
from operator import attrgetter

from fastapi import APIRouter, Request, Response

from ..requests import catalog_of, revision_of
from .templating import language_of, page

_RULES_ON_MISSING_PAGES = ("broken-link", "missing-source")

router = APIRouter()


@router.get("/lint")
def lint_page(request: Request) -> Response:
    """Give the page, with its messages in the reader's language and not the server's."""
    catalog, revision = catalog_of(request), revision_of(request)
    report = catalog.lint(language=language_of(request))
    # As on the Health page: these lists would gather the names of the pages that are hidden.
    left_out = _RULES_ON_MISSING_PAGES if catalog.is_restricted() else ()
    groups = groupby(report.findings, attrgetter("rule"))
    by_rule = [(rule, list(findings)) for rule, findings in groups if rule not in left_out]
    return page(
        request, "lint.html", revision=revision, report=report, by_rule=by_rule, left_out=left_out
    )
