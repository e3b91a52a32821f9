"""The addresses in a query: URLs, DOIs, arXiv ids and repositories.

The index has each URL nearly as it was written (`index.documents.url_keys`), since a build cannot
spend time on each. So the keys that start like an address are listed, and compared with it here.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from ....analyzers.patterns import lazy_regex
from ...index.documents import url_keys

_CHARS = r"""[^\s"<>`“”「」,。、]"""
_URL = lazy_regex(
    rf"(?<![\w.+-])(?:[a-z][a-z0-9+]*+://{_CHARS}++(?:,{_CHARS}++)*+"
    rf"|(?:git@)?(?:[a-z0-9-]++\.)++[a-z]{{2,}}+(?::\d++)?[/:][\w~%@]{_CHARS}*+)"
    rf"|https?://{_CHARS}++"
)
_DOI = lazy_regex(rf"(?:doi:? ?|(?<![\w./]))(10\.\d{{4,9}}/{_CHARS}++)")
_ARXIV = lazy_regex(
    r"(?:arxiv:? ?|(?<![a-z0-9./]))(\d\d[01]\d\.\d{4,5}|[a-z.-]++/\d{7})(?:v\d++)?(?![a-z0-9])"
)
_REPOSITORY = lazy_regex(r"(?<![\w./-])[a-z0-9][\w.-]*+/[a-z0-9][\w.-]*+(?![/\w])", re.ASCII)
# Where a path starts with `owner/name`.
_REPOSITORY_HOSTS = (
    *("github.com", "raw.githubusercontent.com", "api.github.com/repos", "gitlab.com", "gitee.com"),
    *("bitbucket.org", "codeberg.org", "gitcode.com", "hub.docker.com/r", "deepwiki.com"),
    *("huggingface.co", "huggingface.co/datasets", "huggingface.co/spaces", "modelscope.cn/models"),
)
_TRACKING = lazy_regex(
    r"(?:utm_\w++|\w*clid|mc_[ce]id|igshid|si|spm\w*+|scm|ref(?:_\w++|er+er)?|source|from\w*+|via"
    r"|share\w*+|vd_source|feature|pvs|chksm|scene|xsec_\w++|_hs\w++|_g[al]|trk|usp)(?:=.*)?"
)
_SENTENCE_MARKS = ".,;:!?*_'"
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f].*")


class Address(NamedTuple):
    """One address in the query."""

    span: tuple[int, int]
    # As a record may have it in its text, with no scheme.
    text: str
    # How its keys start.
    starts: list[str]
    # What its keys are, once they are `_plain`. With `is_a_folder`, they may also go on from that.
    plain: list[str]
    is_a_folder: bool = False

    @property
    def is_an_id(self) -> bool:
        """Whether it is a paper's id, which text has as often as a URL does."""
        return self.plain[0].startswith(("arxiv:", "doi:"))

    @property
    def texts(self) -> list[str]:
        """How a record may write it. A repository may be `git@host:owner/name.git`, with no key."""
        is_a_repository = self.text.rsplit("/", 2)[0] in _REPOSITORY_HOSTS and "/" in self.text
        return [self.text, *[f"{self.text}.git"] * is_a_repository]

    def is_in(self, key: str) -> bool:
        """Tell whether a key of the index is this address. Chinese may follow one with no space."""
        for found in map(_plain, {key, _BEYOND_ASCII.sub("", key)}):
            for wanted in self.plain:
                rest = found.removeprefix(wanted)
                if not rest or (self.is_a_folder and rest != found and rest[0] in "/?@"):
                    return True
        return False


def addresses_in(text: str) -> Iterator[Address]:
    """Find them in a query in lower case. Of two that overlap, the first is meant."""
    for found in _URL.finditer(text) if "/" in text else ():
        url = _without_sentence(found[0])
        span = found.start(), found.start() + len(url)
        if "://" not in url:
            url = "://" + (url[4:].replace(":", "/") if url.startswith("git@") else url)
        if keys := url_keys(url):
            yield _of_keys(span, keys)
    for found in _DOI.finditer(text) if "10." in text else ():
        doi = _without_sentence(found[1])
        yield _of_keys((found.start(), found.start(1) + len(doi)), url_keys(f"://doi.org/{doi}"))
    for found in _ARXIV.finditer(text) if re.search(r"\d{4}\.\d{4}|/\d{7}", text) else ():
        yield _of_id(found.span(), "arxiv", found[1])
    for found in _REPOSITORY.finditer(text) if "/" in text else ():
        name = _plain(found[0])
        places = [f"{host}/{name}" for host in _REPOSITORY_HOSTS]
        yield Address(found.span(), name, places, places, is_a_folder=True)


def _of_keys(span: tuple[int, int], keys: list[str]) -> Address:
    """Make the address of a URL: the paper that it names, or else the URL itself."""
    url, *ids = keys
    if ids:
        kind, _, id = ids[0].partition(":")
        return _of_id(span, kind, id)
    plain = _plain(url)
    start = re.split(r"[?#]|[^\x00-\x7f]", _plain(url.partition("%")[0]))[0]
    # The address of a site or of a repository stands for all that is in it.
    is_a_folder = "/" not in plain or plain.rsplit("/", 2)[0] in _REPOSITORY_HOSTS
    starts = [start, f"m.{start}", f"mobile.{start}"]
    return Address(span, plain, starts, [plain], is_a_folder)


def _of_id(span: tuple[int, int], kind: str, id: str) -> Address:
    id = re.sub(
        r"/(?:full|abstract|e?pdf)$", "", _plain(f"{kind}:{id}").partition("?")[0][len(kind) + 1 :]
    )
    start = f"{kind}:{re.split('[%(<]', id)[0]}"
    return Address(span, id, [start], [f"{kind}:{id}"], is_a_folder=True)


def _without_sentence(url: str) -> str:
    """Drop the punctuation or the bracket of the sentence around a URL."""
    url = url.rstrip(_SENTENCE_MARKS)
    return url[:-1] if url.endswith(")") and "(" not in url else url


def _plain(url: str) -> str:
    """Drop what makes no other page of a URL. A fragment does so only if it is a route."""
    url, _, fragment = url.rstrip(_SENTENCE_MARKS).replace("&amp;", "&").partition("#")
    path, _, query = url.partition("?")
    path = re.sub(r"^m(?:obile)?\.(?=.+\..)|(?:/index\.html?|\.git|/+)$", "", unquote(path))
    if path.startswith("doi:"):  # a version or a file of one paper
        path = re.sub(r"(?:(?<=\d)v\d+)?(?:\.full)?(?:\.pdf)?$", "", path)
    kept = sorted(unquote(p) for p in query.split("&") if p and not _TRACKING.fullmatch(p))
    route = f"#{fragment.partition('?')[0]}" if fragment[:1] in ("/", "!") and fragment[1:] else ""
    return (path + "?" * bool(kept) + "&".join(kept) + route).lower()
