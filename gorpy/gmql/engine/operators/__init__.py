"""A module for each operator. It checks its parameters against the schemas, and says how its samples are made."""
