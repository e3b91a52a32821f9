"""What a sync takes from git: each source's commit, and the last commit of each page it reads."""

import os
from pathlib import Path

from ..sources.checkouts import Checkout, checkout_of
from .jobs import Job


def folder_of(root: Path) -> str:
    """Return the real path of a source's folder, or of the folder that holds its one file."""
    return os.path.realpath(root if root.is_dir() else root.parent)


def commit_of(root: Path) -> str:
    """Return the commit that is checked out where a source is, or "" if it is not in git."""
    checkout = checkout_of(folder_of(root), {})
    return checkout.commit() if checkout else ""


def newly_committed(root: Path, earlier: str, now: str) -> set[str]:
    """List the files that have a new date because of a commit, even if their bytes are the same."""
    if not now or now == earlier:
        return set()
    from ..sources.git import committed_between

    return committed_between(folder_of(root), earlier, now)


def with_last_commits(root: Path, jobs: list[Job], is_same_commit: bool) -> list[Job]:
    """Give each job its file's last commit, from whichever checkout the file is in.

    With `is_same_commit`, as at the last sync, a page that was just edited needs no call to git.
    """
    folder, known = folder_of(root), dict[str, Checkout | None]()
    files: dict[Checkout, list[str]] = {}
    for job in jobs:
        checkout = checkout_of(f"{folder}/{job.file}".rpartition("/")[0], known)
        if checkout and not (
            is_same_commit and (job.modified_ns or 0) > checkout.last_touched_ns()
        ):
            files.setdefault(checkout, []).append(job.file)
    if not files:
        return jobs
    from ..sources.git import last_commits

    commits: dict[str, tuple[str, int]] = {}
    for checkout, asked in files.items():
        inner = f"{checkout.top}/"[len(folder) + 1 :]  # empty unless it is inside the source
        found = last_commits(f"{folder}/{inner}", [file[len(inner) :] for file in asked])
        commits |= {inner + file: commit for file, commit in found.items()}
    return [job._replace(last_commit=commits.get(job.file)) for job in jobs]
