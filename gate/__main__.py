"""`python -m gate`."""

from gate.app.cli import main

raise SystemExit(main())
