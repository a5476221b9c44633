"""The algorithms that commands are made of. They take streams, and know nothing of query text or options."""
