"""The command line and the web page: arguments in, results out."""
