"""The readers and writers of file formats.

A format has `reader.open_table`, `writer.write_table` or both; `registry` chooses by the ending of the file's name.
"""
