"""File and directory names of a site."""

DEFAULT_DATA_DIR = "studyvault-data"
DATABASE_FILENAME = "studyvault.sqlite3"
# Its presence turns on demo mode. Only `studyvault demo` creates it, and only in an empty directory.
DEMO_MARKER_FILENAME = "SIMULATED-DEMO"
INNER_KEY_DIRNAME = "keys"
# A text file with the path of the key directory.
KEY_POINTER_FILENAME = "key-directory"
