"""Work out what an import's files say that the ledger does not hold yet.

`by_event` can take any event, one entry at a time through the rules. `by_column` takes the plain ones, which are most
of a large file, a column at a time, and leaves the others to it. A test holds the two to the same result.
"""
