"""Pairing each Chinese page with its original: the English or unmarked page that it translates."""

from collections.abc import Collection

from ..files.languages import marks_chinese
from ..index.store import FileEntry
from .jobs import Job, stored_job
from .scope import translation_key


def with_original_pages(
    source: str,
    jobs: list[Job],
    known: dict[str, FileEntry],
    gone: Collection[str] = (),
    returned: Collection[str] = (),
) -> list[Job]:
    """Return the jobs with their originals, and a job for each other page whose original changes.

    `known` holds the entries of at least the files that share a translation key with a job or a
    gone file. `returned` files are back, unchanged, after a run that could not confirm them. An
    original that has no job of its own is taken from its stored record.
    """
    if not (jobs or gone or returned):
        return jobs
    by_file = {job.file: job for job in jobs}
    keys = {file: translation_key(file) for file in (*by_file, *gone, *returned)}
    absent = set(gone)
    files_by_translation_key: dict[str, list[str]] = {key: [] for key in keys.values()}
    for file, entry in known.items():
        if entry.record_hashes and file not in by_file and file not in absent:
            key = entry.translation_key or translation_key(file)
            files_by_translation_key.get(key, []).append(file)
    for file in by_file:
        files_by_translation_key[keys[file]].append(file)
    moved_originals = {keys[file] for file in (*gone, *returned) if not marks_chinese(file)}

    for key, files in files_by_translation_key.items():
        if len(files) == 1 and key not in moved_originals:
            continue
        chinese = [file for file in files if marks_chinese(file)]
        if not chinese:
            continue
        original_file = min((file for file in files if file not in chinese), default=None)
        original = by_file.get(original_file) if original_file else None
        original_changes = original is not None or key in moved_originals
        if original_file and not original:
            original = stored_job(source, original_file, known[original_file], reparse=True)
        for file in chinese:
            if file in by_file:
                by_file[file] = by_file[file]._replace(original_page=original)
            elif original_changes:
                job = stored_job(source, file, known[file], reparse=True)
                by_file[file] = job._replace(original_page=original)
    return list(by_file.values())
