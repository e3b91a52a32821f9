"""`Catalog`, the public API."""

import builtins
import os
import threading
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack, overload

from ..analyzers.garbage import collector_paused
from ..schemas.errors import DeniedError, IndexOutdatedError, MuluError
from ..schemas.request import Filters, Moment, Paging, SearchRequest, Values, wordings_of
from ..schemas.settings import CONFIG_NAME, Settings
from .config.loading import load_settings

# What only some commands need is imported where it is used, to keep each one quick to start.
if TYPE_CHECKING:
    from ..schemas.calls import CallLog, CallRequest, CallResult, Review
    from ..schemas.digest import Digest
    from ..schemas.findings import LintReport
    from ..schemas.hits import SearchReply
    from ..schemas.logins import Login, Logout
    from ..schemas.replies import (
        Analysis,
        Authorization,
        Context,
        Displayed,
        LearnedGlossary,
        Links,
        Listing,
        Matched,
        Shown,
        WikiLinks,
    )
    from ..schemas.runs import Run
    from ..schemas.searches import LabelledQuery, SearchLog
    from ..schemas.status import Check, History, Status
    from .gateway.call import Gateway
    from .search.searcher import Searcher

Folder = str | os.PathLike[str]
Paths = Folder | Sequence[Folder]
_Answer = TypeVar("_Answer")
_Reply = TypeVar("_Reply", bound="SearchReply | Context")


class Catalog:
    """The index that one mulu.toml describes.

    It may be kept open and shared between threads: every call reads the settings and the policy
    afresh, and sees the latest finished sync.
    """

    def __init__(self, folder: Folder) -> None:
        """The same as `Catalog.open(folder)`."""
        path = Path(folder).expanduser().absolute()
        self.folder = path.parent if path.name == CONFIG_NAME else path
        self._latest: Searcher | None = None
        self._gateway: Gateway | None = None
        self._gateway_lock = threading.Lock()
        load_settings(self.folder)

    @classmethod
    def open(cls, folder: Folder = ".") -> Self:
        """Open the catalog that a mulu.toml describes. The index need not exist yet.

        Args:
            folder: The folder that holds mulu.toml, or the file itself.

        Raises:
            ConfigError: The file is missing or invalid. Every other method can raise this too.
        """
        return cls(folder)

    @classmethod
    def init(
        cls,
        folder: Folder = ".",
        *,
        wiki: Paths = (),
        cards: Paths = (),
        tools: Paths = (),
        servers: Paths = (),
    ) -> Self:
        """Write a first mulu.toml, and open its catalog.

        Each path becomes a source, and a relative one starts from `folder`. With no path, `folder`
        itself is the wiki. A source that is a folder gets `gitignore = true`; see `ignored`.

        Args:
            folder: Where to write the file. It is made if it is missing.
            wiki: Folders or files of Markdown pages.
            cards: Folders or files of A2A Agent Cards, or the URLs of live agents.
            tools: Folders or files of MCP tool lists, or the URLs of live servers.
            servers: Files in which a client, such as Hermes or Claude Code, lists its MCP servers.

        Raises:
            UsageError: mulu.toml exists or cannot be written, or a path does not exist.
        """
        from .config.writing import write_config

        paths = _paths_by_kind(wiki=wiki, cards=cards, tools=tools, servers=servers)
        write_config(Path(folder).expanduser(), paths if any(paths.values()) else {"wiki": ["."]})
        return cls(folder)

    def add(
        self, *, wiki: Paths = (), cards: Paths = (), tools: Paths = (), servers: Paths = ()
    ) -> builtins.list[str]:
        """Add sources to mulu.toml, keeping its comments. The next sync indexes them.

        Args:
            wiki, cards, tools, servers: As for `init`. Paths start from the catalog's folder.

        Returns:
            The names of the new sources. A second one of a kind is named after its folder.

        Raises:
            UsageError: There is no path, a path does not exist or is a source already, or the file
                cannot be written. The file is then unchanged.
        """
        from .config.writing import add_sources

        return add_sources(
            self.folder, _paths_by_kind(wiki=wiki, cards=cards, tools=tools, servers=servers)
        )

    def ignored(self) -> dict[str, builtins.list[str]]:
        """List the files that are not indexed because a .gitignore names them.

        Returns:
            The sorted paths, by the name of each source that has `gitignore = true` and can be
            listed. A sync reports the sources that cannot.
        """
        from .sources.listing import ignored_files

        settings, ignored = self._settings(), {}
        for source in settings.sources.values():
            if source.gitignore and source.path:
                with suppress(OSError):
                    ignored[source.name] = ignored_files(settings, source)
        return ignored

    def close(self) -> None:
        """Let go of the index's files and of any MCP servers. A later call opens them again."""
        with self._gateway_lock:
            gateway, self._gateway = self._gateway, None
        if gateway:
            gateway.close()
        self._latest = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def sync(
        self,
        paths: Folder | Iterable[Folder] | None = None,
        *,
        dry_run: bool = False,
        verify: bool = False,
        strict: bool = False,
        wait: float = 0,
        allow_mass_delete: bool = False,
        progress: Callable[[int, int], None] | None = None,
        started_by: str = "command",
    ) -> "Run":
        """Bring the index up to date, recovering it if need be, and return the run.

        `paths` limits it to those files and folders, whether new, changed or deleted, unless the
        index needs a rebuild or a repair. `dry_run` writes nothing. `verify` hashes every file,
        whatever its times say. `strict` makes any problem a `partial` outcome. `wait` is how many
        seconds to wait for another writer. `allow_mass_delete` lets a source lose over half its
        records. `progress` is called with the files done and the files due. `started_by` goes into
        the ledger; with any other value, the run's new problems are still new to the next command.

        Raises BusyError if another writer outlasts the wait, WriteError if the index cannot be
        written, and UsageError for a path that is in no source.
        """
        return self._run(
            paths=None if paths is None else _as_strings(paths),
            dry_run=dry_run,
            started_by=started_by,
            verify=verify,
            strict=strict,
            wait=wait,
            allow_mass_delete=allow_mass_delete,
            progress=progress,
        )

    def rebuild(
        self,
        *,
        strict: bool = False,
        wait: float = 0,
        allow_mass_delete: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> "Run":
        """Build a new index from every file, and swap it in. Lookups get the old one meanwhile.

        The arguments, the guards and the errors are those of `sync`.
        """
        return self._run(
            rebuild=True,
            strict=strict,
            wait=wait,
            allow_mass_delete=allow_mass_delete,
            progress=progress,
        )

    def watch(
        self,
        stop: threading.Event | None = None,
        *,
        on_run: Callable[["Run"], None] = lambda run: None,
        on_error: Callable[[MuluError], None] = lambda error: None,
        verify: bool = False,
        strict: bool = False,
        allow_mass_delete: bool = False,
        progress: Callable[[int, int], None] | None = None,
        started_by: str = "watcher",
    ) -> None:
        """Sync everything, and then each file as it is saved, until `stop` is set.

        It blocks, and may run in a thread. It holds the lock only while it writes.

        Args:
            stop: Set it to end the watch. A sync that is under way is finished first.
            on_run: Called with the first run, and each later one that has something to tell.
            on_error: Called when a sync fails or must wait. The watch goes on, and tries again.
            verify, progress: As for `sync`, for the first run.
            strict, allow_mass_delete, started_by: As for `sync`, for every run.
        """
        from .sync.run import Options
        from .sync.watch import Watcher

        options = Options(
            verify=verify,
            strict=strict,
            allow_mass_delete=allow_mass_delete,
            progress=progress,
            started_by=started_by,
        )
        Watcher(self._settings(), options, stop or threading.Event(), on_run, on_error).run()

    def _run(self, **options: Any) -> "Run":
        from .sync.run import Options, synchronize

        return synchronize(self._settings(), Options(**options))

    def status(self, *, caller: str | None = None, purpose: str | None = None) -> "Status":
        """Return what is indexed, what a sync would change, and how the last runs went.

        With a `caller`, it names and counts only the records that the policy lets them see
        for that `purpose`.
        Raises IndexUnavailableError if there is no index, or it is damaged.
        """
        from .sync.status import status

        if caller is None and purpose is None:
            return _migrating(self._settings(), status)
        from .search.reports import CallerView

        searcher = self._searcher(caller, purpose)
        return status(searcher.settings, CallerView.of(searcher))

    def check(self) -> "Check":
        """Verify every stored byte, and return any damage. `sync` repairs it."""
        from .sync.status import check

        return _migrating(self._settings(), check)

    def runs(
        self,
        number: int | None = None,
        *,
        since: Moment = None,
        caller: str | None = None,
        purpose: str | None = None,
    ) -> "History":
        """Return the runs in the ledger, oldest first, and their totals by kind.

        `number` gives that run alone, with every record that it changed, or raises NotFoundError.
        `since` is a local date or time, an age such as `7d`, or `yesterday`. With a `caller`, the
        runs name and count only the records that the policy lets them see for that `purpose`.
        """
        from .sync.status import history

        if caller is None and purpose is None:
            return history(self._settings(), number, since)
        from .search.reports import CallerView

        searcher = self._searcher(caller, purpose)
        return history(searcher.settings, number, since, CallerView.of(searcher))

    def digest(
        self,
        *,
        since: Moment = None,
        language: str | None = None,
        caller: str | None = None,
        purpose: str | None = None,
    ) -> "Digest":
        """Report what changed, what broke and what it cost. With nothing to say, it is false.

        It never names an excluded page, so it may leave the machine.

        Args:
            since: As for `runs`. The default is where yesterday's digest ended, or 24 hours ago.
            language: `en` or `zh`, for the messages of findings. The default is the locale's.
            caller, purpose: Report only on what they may see. Under a policy, a digest with no
                caller has counts and no names.

        Raises:
            IndexUnavailableError: No sync has ever run.
        """
        from .digest.report import make_digest
        from .files.wording import language_or_locale

        return make_digest(self._settings(), since, caller, purpose, language_or_locale(language))

    def search(
        self,
        query: str | Sequence[str],
        k: int = 10,
        *,
        also: Values = None,
        sort: str = "relevance",
        offset: int = 0,
        facets: bool = False,
        ranker: str = "blend",
        explain: bool = False,
        no_translate: bool = False,
        no_collapse: bool = False,
        min_coverage: float = 0.0,
        log: bool = True,
        caller: str | None = None,
        purpose: str | None = None,
        **filters: Unpack[Filters],
    ) -> "SearchReply":
        """Find the best records that the caller may see.

        Filters apply before the top `k` are taken, and each takes one value or several. Several
        mean any of them, except that every tag and signal must hold. No match gives an empty reply,
        not an error.

        Args:
            query: Words or a question, in English or Chinese. Quotation marks make an exact phrase.
                A list has up to five wordings of one query, whose hits are fused.
            k: The most hits to give, from 1 to 1,000. A larger one only adds hits at the end.
            also: More wordings, as if they were in that list.
            sort: `relevance`, `updated` (newest first) or `title`. The last two keep only the
                records that have about as much of the query as the best hit.
            offset: How many hits to leave out.
            facets: Also count the matching records: in all, and by tag, source, kind and language.
            ranker: `blend`, `bm25`, `signals`, `signals-scan`, `vector` or `hybrid`.
            explain: Give each hit the shares that add up to its score.
            no_translate: Use no dictionary and no glossary.
            no_collapse: List copies and translations as hits of their own.
            min_coverage: Drop the hits that match less than this share of the query, from 0 to 1.
            log: False keeps this search out of the search log, if that is on.
            caller: Who asks, as the policy names them. It is needed if there is a policy.
            purpose: Why: one of the caller's purposes.
            filters: `kind`, `source`, `tag`, `lang`, `path` (a .gitignore glob), `signal` and
                `without`; `since` and `until` (a date, a time or an age such as `7d`, both ends
                included); and `where` (`"status=done"` or `{"status": "done"}`).

        Raises:
            UsageError: An argument is not valid.
            DeniedError: The policy does not know the caller or the purpose.
            IndexUnavailableError: The index is missing or damaged.
        """
        wordings, translate, collapse = wordings_of(query, also), not no_translate, not no_collapse
        request = SearchRequest(wordings, k, filters, ranker, translate, collapse, min_coverage)

        def answer(searcher: "Searcher") -> "SearchReply":
            if (paging := Paging(sort, offset)) == Paging() and not facets:
                return searcher.reply(searcher.search(request), explain)
            from .search.browse import search_page

            return search_page(searcher, request, paging, explain, facets)

        return self._logged(answer, request, caller, purpose, log and not offset)

    def list(
        self,
        k: int = 20,
        *,
        sort: str = "updated",
        offset: int = 0,
        caller: str | None = None,
        purpose: str | None = None,
        **filters: Unpack[Filters],
    ) -> "Listing":
        """List `k` records with no query, and count all that pass the filters.

        Copies and translations are listed apart. The arguments and the errors are those of
        `search`, except that `relevance` is the same order as `updated`.
        """
        from .search.browse import list_records

        return list_records(self._searcher(caller, purpose), k, filters, Paging(sort, offset))

    def context(
        self,
        query: str | Sequence[str],
        budget: int,
        k: int = 10,
        *,
        also: Values = None,
        tokenizer: str | None = None,
        ranker: str = "blend",
        no_translate: bool = False,
        no_collapse: bool = False,
        min_coverage: float = 0.0,
        log: bool = True,
        caller: str | None = None,
        purpose: str | None = None,
        **filters: Unpack[Filters],
    ) -> "Context":
        """Search, and write the hits as one JSON text for a model, within a token budget.

        Pages give their best passages. Agents and tools are shortened before any is left out. The
        other arguments, and the errors, are those of `search`.

        Args:
            budget: The most tokens that the whole text may have.
            tokenizer: `o200k_base`, `cl100k_base` or `hf:NAME_OR_FILE`. The default is an estimate
                of the first.
        """
        from .context.budget import check_budget
        from .context.packing import pack
        from .context.tokens import load_tokenizer

        check_budget(budget)
        wordings, translate, collapse = wordings_of(query, also), not no_translate, not no_collapse
        request = SearchRequest(wordings, k, filters, ranker, translate, collapse, min_coverage)

        def answer(searcher: "Searcher") -> "Context":
            result = searcher.search(request)
            return pack(result, searcher.found(result), budget, load_tokenizer(tokenizer))

        return self._logged(answer, request, caller, purpose, log)

    def _logged(
        self,
        answer: Callable[["Searcher"], _Reply],
        request: SearchRequest,
        caller: str | None,
        purpose: str | None,
        log: bool,
    ) -> _Reply:
        """Answer a search, and log its reply or its refusal if the search log is on."""

        def keep(settings: Settings, reply: _Reply | None) -> None:
            if log and settings.log_searches:
                from .usage.log import log_search

                log_search(settings, request, reply, caller, purpose)

        try:
            searcher = self._searcher(caller, purpose)
        except DeniedError:
            keep(self._settings(), None)
            raise
        with collector_paused():
            reply = answer(searcher)
        keep(searcher.settings, reply)
        return reply

    def searches(self, *, since: Moment = None) -> "SearchLog":
        """Return every caller's logged searches, and the queries that the wiki does not answer.

        Searches are logged only under `log_searches = true`. `since` is as for `runs`.
        """
        from .usage.report import read_log

        return read_log(self._settings(), since)

    def searches_as_queries(self, *, since: Moment = None) -> builtins.list["LabelledQuery"]:
        """List the logged queries after which a hit was read, for `mulu eval`.

        A record that is gone, or now hidden from its reader, is left out. `since` is as for `runs`.
        """
        from .usage.report import labelled_queries

        def exists(id: str, query: "LabelledQuery") -> bool:
            try:
                return self._searcher(query.caller, query.purpose).record(id) is not None
            except DeniedError:
                return False

        searches = self.searches(since=since).searches
        return labelled_queries(searches, bool(self._settings().policy), exists)

    def clear_searches(self) -> None:
        """Delete the search log."""
        from .usage.log import log_files

        for file in log_files(self._settings()):
            file.unlink(missing_ok=True)

    def show(
        self,
        id: str,
        *,
        section: str | None = None,
        lines: str | tuple[int, int] | None = None,
        page: int | None = None,
        budget: int | None = None,
        tokenizer: str | None = None,
        log: bool = True,
        caller: str | None = None,
        purpose: str | None = None,
    ) -> "Shown":
        """Return a record's stored text, whole or in part.

        Args:
            id: The record's id, as a hit gives it; or its path, file name, title or alias; or a
                `[[wikilink]]`, whose `#heading` is then the section. `NAME:12` gives from line 12
                to the next heading, and `NAME:12-20` those lines.
            section: Only this heading's section, or this skill.
            lines: Only these lines, counted from 1: `"10:40"` or `(10, 40)`.
            page: Only this page of a PDF, or this slide, counted from 1.
            budget, tokenizer: Cut the text to this many tokens, counted as for `context`.
            log, caller, purpose: As for `search`.

        Raises:
            NotFoundError: There is no such record or section. A hidden record looks the same.
            AmbiguousError: The name fits several records. It is a NotFoundError with `choices`.
            UsageError: The record has no such lines or page, or two kinds of part are given.
        """
        from .context.reading import read_record
        from .context.tokens import load_tokenizer
        from .search.links.names import find_place

        searcher = self._searcher(caller, purpose)
        record, heading, named_lines = find_place(searcher, id)
        if log and searcher.settings.log_searches:
            from .usage.log import log_read

            log_read(searcher.settings, record.id, caller)
        if section is None and lines is None and page is None:
            section, lines = heading, named_lines
        stale = searcher.is_stale(record)
        return read_record(record, stale, section, lines, page, budget, load_tokenizer(tokenizer))

    @overload
    def links(
        self, name: None = None, *, caller: str | None = None, purpose: str | None = None
    ) -> "WikiLinks": ...

    @overload
    def links(
        self,
        name: str,
        *,
        neighbors: bool = True,
        caller: str | None = None,
        purpose: str | None = None,
    ) -> "Links": ...

    def links(
        self,
        name: str | None = None,
        *,
        neighbors: bool = True,
        caller: str | None = None,
        purpose: str | None = None,
    ) -> "Links | WikiLinks":
        """Return a page's links, or with no name the wiki's broken links and orphans.

        Links are resolved now, among the pages that the caller may see. So a new page fixes the
        links to it, and a link to a hidden page is broken. The wiki's two lists are what `lint`
        finds by the rules `broken-link` and `orphan`.

        Args:
            name: As for `show`, and with its errors.
            neighbors: Also find the backlinks and the related pages, which takes longer.
            caller, purpose: As for `search`.
        """
        if name is None:
            from .access.policy import access_for
            from .lint.run import wiki_links

            return wiki_links(settings := self._settings(), access_for(settings, caller, purpose))
        from .search.links.graph import page_links
        from .search.links.names import find_record

        searcher = self._searcher(caller, purpose)
        return page_links(searcher, find_record(searcher, name)[0], neighbors)

    def lint(
        self,
        paths: Paths = (),
        *,
        rule: str | Sequence[str] = (),
        baseline: Folder | None = None,
        language: str | None = None,
        caller: str | None = None,
        purpose: str | None = None,
    ) -> "LintReport":
        """Find what is wrong with the wiki's files as they are now. No index is needed.

        Args:
            paths: Report only on these files and folders. They start from the catalog's folder.
            rule: Run only these rules, even those that are off.
            baseline: A file of `mulu lint --json`, whose findings are left out.
            language: `en` or `zh`, for the messages. The default is the locale's.
            caller, purpose: As for `search`. A hidden page is like one that is not there.

        Raises:
            UsageError: A rule is unknown, no path has a page, or the baseline is unusable.
            InputError: A source's folder cannot be read, and no index has its pages.
        """
        from .access.policy import access_for
        from .files.wording import language_or_locale
        from .lint.baseline import read_baseline
        from .lint.run import lint

        settings = self._settings()
        return lint(
            settings,
            access_for(settings, caller, purpose),
            _as_strings(paths),
            [rule] if isinstance(rule, str) else rule,
            read_baseline(settings.resolve(os.fspath(baseline))) if baseline else (),
            language_or_locale(language),
        )

    def display(
        self, id: str, *, caller: str | None = None, purpose: str | None = None
    ) -> "Displayed":
        """Return a page as Markdown that any renderer can show. It may hold untrusted HTML.

        Front matter, imports and comments are left out, and shortcodes, components and admonitions
        become callouts. The arguments and the errors are those of `show`.
        """
        from .formats.markdown.display import displayed_record
        from .search.links.names import find_record

        return displayed_record(find_record(self._searcher(caller, purpose), id)[0])

    def matches(
        self, id: str, query: str, *, caller: str | None = None, purpose: str | None = None
    ) -> "Matched":
        """Return the words of a record that a query matches, and where it matches best.

        The query is translated and corrected as by `search`. The other arguments and errors are
        those of `show`.
        """
        from .search.links.names import find_record
        from .search.matched import matched_words

        searcher = self._searcher(caller, purpose)
        return matched_words(searcher, find_record(searcher, id)[0].id, query)

    def file(
        self, id: str, *, caller: str | None = None, purpose: str | None = None
    ) -> Path | None:
        """Return the file of the record with this id, or None if it has none or cannot be seen.

        `caller`, `purpose` and the errors are those of `search`.
        """
        from .search.links.files import record_file

        searcher = self._searcher(caller, purpose)
        return record_file(searcher.settings, record) if (record := searcher.record(id)) else None

    def pdf(self, id: str, *, caller: str | None = None, purpose: str | None = None) -> bytes:
        """Return the PDF file that the page with this id was read from.

        `caller` and `purpose` are those of `search`.

        Raises:
            NotFoundError: The page cannot be seen or is no PDF, or its file has changed since.
        """
        from .search.links.files import original_pdf

        return original_pdf(self._searcher(caller, purpose), id)

    def image(
        self, id: str, target: str, *, caller: str | None = None, purpose: str | None = None
    ) -> Path:
        """Return the file of an image that a page links to.

        Args:
            id: The page's id.
            target: The link's target, as the page writes it.
            caller, purpose: As for `search`. The policy's paths apply to the image's own path too.

        Raises:
            NotFoundError: The page cannot be seen or has no such link, or the image is missing,
                excluded, denied or outside the page's source. These all look the same.
        """
        from .search.links.files import linked_image

        return linked_image(self._searcher(caller, purpose), id, target)

    def tag_names(
        self, tags: Sequence[str], *, caller: str | None = None, purpose: str | None = None
    ) -> dict[str, str]:
        """Return each tag as a record writes it, such as `ProjectAlpha` for a facet's folded key.

        `caller`, `purpose` and the errors are those of `search`.
        """
        from .search.query.tag_names import tags_as_written

        return tags_as_written(self._searcher(caller, purpose).statistics, tags)

    def revision(self, *, caller: str | None = None, purpose: str | None = None) -> int:
        """Return a number that changes whenever the records that the caller may see do.

        `caller`, `purpose` and the errors are those of `search`.
        """
        from .search.reports import visible_revision

        return visible_revision(self._searcher(caller, purpose))

    def authorize(
        self,
        id: str,
        digest: str | None = None,
        *,
        caller: str | None = None,
        purpose: str | None = None,
    ) -> "Authorization":
        """Check, just before a call, that the caller may invoke an agent or a tool.

        That takes a policy which grants `invoke`, and a record that is not stale. A refusal is an
        answer with its reason, not an error.

        Args:
            id: The record's id.
            digest: The digest that the caller was shown. The record must still have it.
            caller, purpose: As for `search`.
        """
        from ..schemas.replies import Authorization

        try:
            return self._searcher(caller, purpose).authorize(id, digest)
        except DeniedError as error:
            return Authorization(False, str(error))

    def call(
        self,
        id: str,
        arguments: Mapping[str, Any] | str | None = None,
        *,
        digest: str | None = None,
        timeout: float | None = None,
        rest: str | None = None,
        budget: int | None = None,
        tokenizer: str | None = None,
        render: Callable[["CallResult"], str] | None = None,
        caller: str | None = None,
        purpose: str | None = None,
    ) -> "CallResult":
        """Call a tool of a live MCP server, or a live A2A agent, once, and log the attempt.

        A server's connection stays open until it is idle or the catalog is closed. A tool's or an
        agent's own failure is a result with `is_error`, not an error. An agent's question, and a
        task that outlasts the timeout, are results too: see their `state`.

        Args:
            id: Its id, or its whole name if no other agent or tool has that.
            arguments: A JSON object, or its text. An agent takes `message`, `data`, `task_id`,
                `context_id` and `cancel`.
            digest: The digest that the caller was shown. The record must still have it.
            timeout: Seconds to wait for the result. The default is the source's own setting.
            rest: That of a result which was cut. Its next part is returned, and nothing is called.
            budget, tokenizer: Cut the whole result to this many tokens, counted as for `context`.
            render: How you will write the result for a model. The budget then counts that text.
            caller, purpose: As for `search`.

        Raises:
            DeniedError: The policy does not grant `invoke`, there is no such live record, it now
                describes itself differently, or the task is not this caller's.
            NotFoundError: The name fits several records, or this caller has no such `rest`.
            UsageError: The arguments do not fit.
            CallError: The server failed, or did not answer in time.
        """
        from ..schemas.calls import CallRequest

        request = CallRequest(id, arguments, digest, timeout, caller, purpose)
        gateway, call = self._call(request, rest, budget, tokenizer, render)
        return gateway.loop.run(call)

    async def call_async(
        self,
        id: str,
        arguments: Mapping[str, Any] | str | None = None,
        *,
        digest: str | None = None,
        timeout: float | None = None,
        rest: str | None = None,
        budget: int | None = None,
        tokenizer: str | None = None,
        render: Callable[["CallResult"], str] | None = None,
        caller: str | None = None,
        purpose: str | None = None,
    ) -> "CallResult":
        """Do as `call` does, for asyncio. A cancellation reaches the server or the agent."""
        from asyncio import wrap_future

        from ..schemas.calls import CallRequest

        request = CallRequest(id, arguments, digest, timeout, caller, purpose)
        gateway, call = self._call(request, rest, budget, tokenizer, render)
        return await wrap_future(gateway.loop.submit(call))

    def _call(
        self,
        request: "CallRequest",
        rest: str | None,
        budget: int | None,
        tokenizer: str | None,
        render: Callable[["CallResult"], str] | None,
    ) -> tuple["Gateway", Coroutine[Any, Any, "CallResult"]]:
        """Return the gateway, and a coroutine for its loop that calls or else reads `rest`."""
        from asyncio import to_thread

        from .context.budget import check_budget
        from .context.rest import CutResults
        from .context.results import Measure, counted_text
        from .context.tokens import load_tokenizer
        from .gateway.call import Gateway, permitted_record

        settings, counter, measure = self._settings(), load_tokenizer(tokenizer), None
        if budget is not None:
            check_budget(budget)
            measure = Measure(budget, counter, render or counted_text)
        results = CutResults(settings.state, request.caller)
        with self._gateway_lock:
            gateway = self._gateway = self._gateway or Gateway()

        def searcher() -> "Searcher":
            return self._searcher(request.caller, request.purpose)

        async def answer() -> "CallResult":
            # A large result takes a while to cut, so a thread does that.
            if rest is not None:
                record = permitted_record(searcher(), request)
                return await to_thread(results.read_on, record.id, rest, measure)
            result = await gateway.call(request, settings, searcher)
            return await to_thread(results.cut, result, measure) if measure else result

        return gateway, answer()

    def calls(self, *, since: Moment = None) -> "CallLog":
        """Return every attempt to call, oldest first. `since` is as for `runs`."""
        from .gateway.call_log import read_calls

        return read_calls(self._settings(), since)

    def approve(self, *ids: str, digest: str | None = None) -> "Review":
        """Approve held tools and cards of pinned sources, and return those that are still held.

        Args:
            ids: Tools, agents, or servers such as `mcp:github`. With none, nothing changes.
            digest: Approve the one tool only if it still has this digest.

        Raises:
            NotFoundError: An id is not held. Nothing is then approved.
            DeniedError: The digest differs.
            BusyError: A sync holds the index for over a minute.
        """
        from .gateway.review import review

        return _migrating(self._settings(), lambda settings: review(settings, ids, digest))

    def login(
        self,
        source: str,
        server: str | None = None,
        *,
        visit: Callable[[str], str | None],
        scopes: Sequence[str] = (),
        client_id: str | None = None,
        client_secret_env: str | None = None,
        port: int = 0,
    ) -> "Login":
        """Log in to an MCP server by OAuth. Syncs and calls then use the login, and refresh it.

        Args:
            source, server: A tools source and, if it is a client's list, one of its servers.
            visit: Called in a thread, with the address where the user logs in. It returns None if
                their browser can reach this machine, or else the address where the browser ended.
            scopes: What to ask for, in place of what the server or its client's entry names.
            client_id, client_secret_env: An application that you have registered, and the
                variable with its secret. Without them, mulu registers itself.
            port: The port of 127.0.0.1 that the browser comes back to. 0 is any free one.

        Raises:
            LoginError: It was refused, or not finished in ten minutes. An earlier login stays.
        """
        from ..schemas.logins import LoginRequest
        from .sources.logins import log_in

        wanted = (scopes if isinstance(scopes, str) else " ".join(scopes)).split()
        request = LoginRequest(visit, wanted, client_id, client_secret_env, port)
        return log_in(self._settings(), source, server, request)

    def logout(self, source: str, server: str | None = None) -> "Logout":
        """Revoke and forget a server's login or, with no server, every login of the source."""
        from .sources.logins import log_out

        return log_out(self._settings(), source, server)

    def glossary(
        self, *, caller: str | None = None, purpose: str | None = None
    ) -> "LearnedGlossary":
        """List the term pairs that syncs have learned from the pages, and that searches use.

        A term that the owner's glossary has is left out, since that overrides what was learned.

        Args:
            caller, purpose: As for `search`. Only the pages that the caller may see count.
        """
        return self._searcher(caller, purpose).glossary()

    def analyze(self, text: str) -> "Analysis":
        """Return the terms and signals that a text would be indexed by. No index is needed."""
        from .config.analysis import analyze_text

        return analyze_text(text, self._settings())

    def _settings(self) -> Settings:
        return load_settings(self.folder)

    def _searcher(self, caller: str | None, purpose: str | None) -> "Searcher":
        from .search.searcher import Searcher

        searcher = self._latest = _migrating(
            self._settings(),
            lambda settings: Searcher.open(settings, caller, purpose, self._latest),
        )
        return searcher


def _as_strings(paths: Folder | Iterable[Folder]) -> list[str]:
    return [os.fspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def _paths_by_kind(**given: Paths) -> dict[str, list[str]]:
    return {kind: _as_strings(paths) for kind, paths in given.items()}


def _migrating(settings: Settings, read: Callable[[Settings], _Answer]) -> _Answer:
    """Call `read`. If it meets an index of an earlier format, migrate that and call it again."""
    try:
        return read(settings)
    except IndexOutdatedError:
        from .sync.run import migrate

        migrate(settings)
        return read(settings)
