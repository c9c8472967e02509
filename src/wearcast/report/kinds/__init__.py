"""What each kind of result has to say, as a `Document`.

A small kind is one file with a `describe` function. A larger one is a folder of these files:

    document.py     `describe`, with the sections and their tables
    first_page.py   the headline, the gravity and what to do first
    charts.py       the charts
    view.py         the result with the figures and phrases that the other files share

Throughout, `rows` is a data frame and `row` is one of its rows as a named tuple. A `key` is the
paragraph under a table that says how to read it.
"""
