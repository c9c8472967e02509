"""Records on different clocks: windows, Chen and Fu's composite index, and drivers' seasons."""
