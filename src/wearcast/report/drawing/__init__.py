"""Charts. `chart` holds one as data, which `svg` draws on a page and `plotting` on matplotlib."""
