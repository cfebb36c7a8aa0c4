"""`gate import`: makes a project from a promptfoo config or from production traces."""
