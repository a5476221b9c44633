"""The data model: batches of rows, the parts that hold their columns, and the schema that describes them."""
