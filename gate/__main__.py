"""`python -m gate`."""

from gate.main import main

raise SystemExit(main())
