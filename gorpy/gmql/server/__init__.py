"""The GMQL server: accounts, datasets and jobs under one folder, behind the REST calls that GMQL clients make."""
