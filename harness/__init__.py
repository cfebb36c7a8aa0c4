"""What the tests and the benchmarks both work with: a model server, a project and traces."""
