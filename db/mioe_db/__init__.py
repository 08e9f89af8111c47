"""The DuckDB workspace database: connections, migrations and all SQL statements."""
