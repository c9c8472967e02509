"""File formats: from bytes to cells under a header."""
