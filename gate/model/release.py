"""The version of this release and of the formats that it writes."""

VERSION = "0.2.0"
HISTORY_SCHEMA = 1
RESULT_SCHEMA = 1
# The way in which the built-in checks read a reply. history/migrations.py says what each changed.
GRADING = 3
