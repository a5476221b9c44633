"""Commands that store rows."""
