"""The SQLite file that the embedded log and the embedded store are each built on."""
