"""The .gorz and .norz formats: a line for each compressed block of rows. docs/formats.md gives the layout."""
