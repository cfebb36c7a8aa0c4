"""Turns production traces into cases: records, spans, traces, conversations and then rows."""
