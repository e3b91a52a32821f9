"""What anyone could write in place of mulu: plain BM25 over chunks of 700 bytes."""

import math
import re
from collections import Counter, defaultdict
from fnmatch import fnmatch
from typing import NamedTuple

import jieba

CHUNK_BYTES = 700
K1, B = 1.2, 0.75
# How many of the best chunks are tried for the room that is left.
TRIED = 50
HAN = "\u3400-\u9fff"
WORD = re.compile(rf"([{HAN}]+)|([^\W_{HAN}]+)")
UNBROKEN = re.compile(r"[!-~]{1,80}|.", re.DOTALL)


class Chunk(NamedTuple):
    path: str
    text: str


def words(text):
    for han, other in WORD.findall(text.casefold()):
        yield from jieba.cut_for_search(han) if han else [other]


def split(text):
    """Cut a text into chunks, between lines unless one line is too long."""
    chunk = ""
    for line in text.splitlines(keepends=True):
        for part in [line] if len(line.encode()) <= CHUNK_BYTES else UNBROKEN.findall(line):
            if len((chunk + part).encode()) > CHUNK_BYTES:
                yield chunk
                chunk = ""
            chunk += part
    yield chunk


class ChunkIndex:
    """The Markdown files of a folder. A chunk is found by its words and those of its path."""

    def __init__(self, folder, exclude):
        self.chunks, self.lengths, self.postings = [], [], defaultdict(list)
        for file in sorted([*folder.rglob("*.md"), *folder.rglob("*.mdx")]):
            path = file.relative_to(folder).as_posix()
            if not any(fnmatch(path, pattern) for pattern in exclude):
                for text in filter(str.strip, split(file.read_text("utf-8", "replace"))):
                    self._add(Chunk(path, text.strip()))

    def _add(self, chunk):
        counts = Counter(words(f"{chunk.path} {chunk.text}"))
        for word, count in counts.items():
            self.postings[word].append((len(self.chunks), count))
        self.chunks.append(chunk)
        self.lengths.append(counts.total())

    def search(self, query):
        scores, usual_length = Counter(), sum(self.lengths) / len(self.lengths)
        for word in dict.fromkeys(words(query)):
            postings = self.postings.get(word, [])
            idf = math.log(1 + (len(self.chunks) - len(postings) + 0.5) / (len(postings) + 0.5))
            for number, count in postings:
                damping = K1 * (1 - B + B * self.lengths[number] / usual_length)
                scores[number] += idf * count * (K1 + 1) / (count + damping)
        return [self.chunks[number] for number, _ in scores.most_common(TRIED)]


def pack(chunks, budget, count_tokens):
    """Take each chunk that still fits with its path, best first."""
    for chunk in chunks:
        if (tokens := count_tokens(f"{chunk.path}\n{chunk.text}\n\n")) <= budget:
            budget -= tokens
            yield chunk
