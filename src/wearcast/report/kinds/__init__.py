"""What each kind of result has to say, as a `Document`.

A kind is one file with a `describe` function. A large one is a folder, where `describe` is in
`document.py`, and `view.py` has any figures and phrases that several of its files share.

Throughout, `rows` is a data frame and `row` is one of its rows as a named tuple. A `key` is the
paragraph under a table that says how to read it.
"""
