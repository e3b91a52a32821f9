"""Records in the order of their dates or their titles."""

import re
from collections.abc import Sequence

from ....analyzers.folding import HAN, fold
from ....analyzers.lexicon.readings import pinyin_of
from ....schemas import fields
from ...index.engine import IndexReader, each_record
from ...index.record_terms import DocKey

_PIECE = re.compile(rf"([{HAN}]+)|(\d+)|[^\W\d_{HAN}]+")
_NUMBER_WIDTH = 20

TitleKey = tuple[str, ...]


def in_order(
    reader: IndexReader, keys: Sequence[DocKey], sort: str, titles: dict[DocKey, TitleKey]
) -> list[DocKey]:
    """Sort records by `updated`, newest first, or by `title`. `titles` keeps each title's key."""
    if sort == "updated":
        dates, ties = (reader.numbers(field, keys) for field in (fields.UPDATED, fields.ID_KEY))
        places = {key: (-date, tie) for key, date, tie in zip(keys, dates, ties, strict=True)}
        return sorted(keys, key=places.__getitem__)
    unknown = [key for key in keys if key not in titles]
    for key, record in zip(unknown, each_record(reader, unknown), strict=True):
        titles[key] = (*title_key(record.title), "", record.id)
    return sorted(keys, key=titles.__getitem__)


def title_key(title: str) -> TitleKey:
    """Return a title's place in one alphabet: Chinese goes by pinyin, and 2 comes before 10."""
    key: list[str] = []
    for piece in _PIECE.finditer(fold(title)):
        if piece[1]:
            # Characters that sound alike each keep their titles together.
            key += map(" ".join, zip(pinyin_of(piece[1]), piece[1], strict=True))
        else:
            key.append(piece[0].zfill(_NUMBER_WIDTH) if piece[2] else piece[0])
    return tuple(key)
