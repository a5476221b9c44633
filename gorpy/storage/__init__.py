"""Where bytes lie: local files, URLs and the cache. It knows nothing of rows."""
