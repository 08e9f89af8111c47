"""The workspace's key-value settings."""

from mioe_db.sql import Connection, fetch_scalar


def get_setting(connection: Connection, key: str) -> str | None:
    value: str | None = fetch_scalar(connection, "SELECT value FROM settings WHERE key = ?", [key])
    return value


def set_setting(connection: Connection, key: str, value: str) -> None:
    connection.execute("DELETE FROM settings WHERE key = ?", [key])
    connection.execute("INSERT INTO settings VALUES (?, ?)", [key, value])
