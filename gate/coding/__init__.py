"""Pure work on code: finding it in a reply, static rules, heuristics and test inputs."""
