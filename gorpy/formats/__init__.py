"""Files in and out. Each format has `open_table` and `write_table`; `registry` chooses by the name's ending."""
