"""Arrow tables that the Python interface gives a query. A task gets them as files."""
