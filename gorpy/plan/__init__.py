"""The plan of a query: a node for each step, with the contract that its command declares.

Whatever has to be decided about a query is read from here: where PGOR may cut it, how fast a step may go, what it is
allowed to reach, and what its stored result is called. Making a plan runs nothing and reads no rows.
"""
