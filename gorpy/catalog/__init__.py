"""The layer between a name in a query and its files: dictionaries, links, and the tools that manage them."""
