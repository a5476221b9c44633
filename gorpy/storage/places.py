"""The folders of the cache."""

from __future__ import annotations

import os

from gorpy.storage.paths import absolute, is_url, joined

ORDER = "order"
RESULTS = "results-1"  # the number is the version of its format


def cache_folder(root: str, given: str | None, kind: str) -> str:
    """Return the folder of one kind of cache: under `given`, which is relative to `root`, or in the user's cache.

    Order indexes are small and of use to one machine, so they never go to an object store.
    """
    if given is not None and not (is_url(given) and kind == ORDER):
        return absolute(joined(joined(root, given), f"gorpy-{kind}"))
    import platformdirs

    return os.path.join(platformdirs.user_cache_dir("gorpy"), kind)
