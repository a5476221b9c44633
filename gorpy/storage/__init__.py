"""Access to bytes in local files, at URLs and in the cache. This layer knows nothing of rows."""
