"""A thickness register's report and field sheet."""
