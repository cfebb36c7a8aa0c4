"""The version of this release and of the formats that it writes."""

VERSION = "0.1.0"
HISTORY_SCHEMA = 1
RESULT_SCHEMA = 1
