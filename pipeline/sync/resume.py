"""Taking over the work of killed runs. Where there is doubt about a file, it is analyzed again.

A finished part is adopted whole or not at all. The documents in an unfinished part's `journal` are
written to the engine again, which takes about a third of the time of analyzing their files.
"""

import shutil
import sys
from contextlib import suppress
from functools import cache

from ...schemas.errors import InputError
from ...schemas.fields import FIELDS
from ...schemas.record import content_hash, digest_of
from ...schemas.runs import Cost
from ...schemas.settings import IndexAnalysis
from ..index.store import IndexWriter, StoredIndex
from ..sources.local import read_file
from .jobs import AnalyzedFile, Job
from .journal import is_finished, job_key, read_rows


def run_key(index: StoredIndex, format: int, analysis: IndexAnalysis, from_scratch: bool) -> str:
    """Return a hash of what two runs must have in common for one to take over from the other."""
    start = index.summary and index.summary.identity, sorted(index.lost_files), from_scratch
    return digest_of(ascii([start, format, analysis, FIELDS, sys.version]))


def take_over(
    jobs: list[Job], writer: IndexWriter, key: str, cost: Cost
) -> tuple[list[tuple[Job, AnalyzedFile]], list[Job]]:
    """Adopt finished parts. Return their jobs with the results, and then the jobs that are left.

    A job that is left has `saved` set, if a journal has its documents.
    """

    @cache
    def hash_and_signature(location: str, kind: str) -> tuple[str | None, str | None]:
        with suppress(InputError):
            content, signature = read_file(location, kind)
            cost.bytes_read += len(content)
            return content_hash(content), signature
        return None, None

    def if_current(job: Job | None, result: AnalyzedFile) -> AnalyzedFile | None:
        """Return the result with its file's signature, unless it or its original has changed."""
        if not job:
            return None
        for each, known in ((job.original_page, result.original_hash), (job, result.entry.hash)):
            signature = None
            if each and each.action == "read" and each.content is None:
                now, signature = hash_and_signature(each.location, each.kind)
                if now != known:
                    return None
        return result._replace(signature=signature)

    waiting = {job_key(job): job for job in jobs}
    journals = {folder: read_rows(folder, key) for folder in writer.left_parts}
    adopted = []
    for folder, rows in journals.items():
        if not rows:
            shutil.rmtree(folder, ignore_errors=True)
        elif rows.keys() <= waiting.keys() and is_finished(folder):
            current = {k: r for k, row in rows.items() if (r := if_current(waiting[k], row.result))}
            has_records = any(result.entry.record_hashes for result in current.values())
            if len(current) == len(rows) and has_records and writer.adopt(folder):
                adopted += [(waiting.pop(k), result) for k, result in current.items()]
    for rows in journals.values():
        for k, (result, saved) in rows.items():
            if saved and (checked := if_current(waiting.get(k), result)):
                waiting[k] = waiting[k]._replace(saved=saved._replace(result=checked))
    return adopted, list(waiting.values())
