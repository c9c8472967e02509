"""The parts of `fuse`: reading two logs, and the models that Chen and Fu fit on the index."""
