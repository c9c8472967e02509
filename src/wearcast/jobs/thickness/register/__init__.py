"""Reading a thickness register: its columns, its units and its design data."""
