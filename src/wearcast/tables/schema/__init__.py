"""What a table means: the role of each column, and the assets that its rows describe."""
