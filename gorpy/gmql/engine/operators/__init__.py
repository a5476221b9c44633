"""GMQL's operators, one to a module. Each checks its parameters against the schemas, and says how to make samples."""
