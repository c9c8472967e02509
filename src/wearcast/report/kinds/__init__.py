"""What each kind of result has to say, as a `Document`."""
