"""Jekyll, in whose sites a string of tags or categories is split at its spaces."""

from ..front_matter import Keys

_SPLIT_KEYS = ("tags", "categories")


def with_lists(keys: Keys) -> Keys:
    """Split those strings, unless the author has parted them with commas."""
    strings = {key: value for key in _SPLIT_KEYS if isinstance(value := keys.get(key), str)}
    return keys | {k: v.split() for k, v in strings.items() if set(v).isdisjoint(",，、;；#[")}
