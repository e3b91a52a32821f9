"""Opening the current generation for reading."""

import os
from pathlib import Path

from ....schemas.errors import IndexDamagedError, IndexUnavailableError
from .generations import ENGINE_META, Generation, load_generation, read_pointer, unreadable
from .packs import PackReader
from .schema import failures_as_damage, open_index, with_our_fields
from .search import TantivySearch

# Up to here, checking every byte on opening takes a few milliseconds.
_VERIFIED_UP_TO_BYTES = 8_000_000


class TantivyReader(TantivySearch):
    """The `IndexReader` of one generation."""

    def __init__(self, generation: Generation) -> None:
        """Open it. A large one is trusted if its files have their sizes and times."""
        self.generation, self.summary = generation, generation.summary
        folder = os.fsencode(generation.folder)
        self._files = [b"%s/%s" % (folder, name.encode()) for name in generation.manifest.checksums]
        self._stamp = self._stamp_files()
        is_small = generation.size <= _VERIFIED_UP_TO_BYTES
        # Damage to the files that only a sync reads does not stop a lookup.
        needed, older = generation.manifest.checksums, generation.older
        _raise_first(generation.damage(is_small, needed))
        if not is_small:
            _raise_first(generation.damage(thorough=True, names=[ENGINE_META]))
        try:
            with failures_as_damage():
                meta = with_our_fields(generation.manifest.engine) if older else None
                index = open_index(generation.folder, meta)
                packs = PackReader(generation.folder, needed)
                super().__init__(index, packs, generation.slots, older)
        except (IndexDamagedError, OSError) as error:
            _raise_first(generation.damage(thorough=True, names=needed))
            cause = error.fault if isinstance(error, IndexDamagedError) else unreadable(error)
            raise IndexUnavailableError(
                f"{generation.folder} is intact but {cause}. Check that this user can read it, "
                "and can write either to it or to the temporary folder."
            ) from None
        # The engine opens a segment that lacks some files, as one does while a sync removes it.
        if not self.is_untouched():
            _raise_first(generation.damage(thorough=False, names=needed))

    def _stamp_files(self) -> list[tuple[int, int, int]] | None:
        try:
            stats = list(map(os.stat, self._files))
        except OSError:
            return None
        # A restored file has its old size and time, while this reader maps the damaged one.
        return [(info.st_size, info.st_mtime_ns, info.st_ino) for info in stats]

    def is_untouched(self) -> bool:
        """Tell whether the files are as they were. Reading one that was cut would kill us."""
        return self._stamp is not None and self._stamp_files() == self._stamp


def _raise_first(damage: list[tuple[str, str]]) -> None:
    if damage:
        raise IndexDamagedError(*damage[0])


def current_reader(state: Path, cached_reader: TantivyReader | None = None) -> TantivyReader:
    """Return `cached_reader` if it is still current, or else open the current generation."""
    while True:
        folder = read_pointer(state)
        if (
            cached_reader
            and cached_reader.generation.folder == folder
            and cached_reader.is_untouched()
        ):
            return cached_reader
        try:
            return TantivyReader(load_generation(folder))
        except IndexUnavailableError:
            if read_pointer(state) == folder:  # else a sync replaced it while it was being opened
                raise
