"""Tools that the engines share: compiling, random numbers and a search."""
