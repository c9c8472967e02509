"""The exchanger file: which column is which tag, the values of the datasheet, and the prices."""
