"""jieba's cuts for a short text, without the fifth of a second that its dictionary takes to load.

A cut depends only on the dictionary words inside the text and on the dictionary's total frequency.
So an empty segmenter is given each text's words as they come, and one stand-in word that has the
frequency of all the rest. It cuts as the full one does; a test holds them equal.
"""

import sys
import threading
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

from .chinese import Cut, load_cut
from .lexicon import store as lexicon

_EXTENSION = "rjieba.rjieba"
_REST_OF_THE_DICTIONARY = "\0"


@cache
def _segmenter_class() -> Any:
    """Load rjieba's extension alone: importing the package builds the default segmenter."""
    package = find_spec("rjieba")
    if _EXTENSION not in sys.modules and package:
        spec = PathFinder.find_spec(_EXTENSION, package.submodule_search_locations)
        if spec and spec.loader:
            module = module_from_spec(spec)
            spec.loader.exec_module(module)
            sys.modules[_EXTENSION] = module
    return sys.modules[_EXTENSION].Jieba


def load_query_cut(segmenter: str, user_words: dict[str, int]) -> Cut:
    """Return a segmenter for short texts, which looks up only the words that it needs."""
    if segmenter == "jieba":
        return load_cut(segmenter, user_words)
    small, known, lock = _segmenter_class().empty(), set[str](), threading.Lock()
    rest = lexicon.total_frequency() + sum(user_words.values())

    def cut(run: str) -> list[str]:
        nonlocal rest
        words = lexicon.dictionary_words_in(run)
        words.update((word, frequency) for word, frequency in user_words.items() if word in run)
        with lock:  # the threads of a server share it
            for word in words.keys() - known:
                small.add_word(word, words[word], None)
                known.add(word)
                rest -= words[word]
            small.add_word(_REST_OF_THE_DICTIONARY, rest, None)
            return list(small.cut(run))

    return cut
