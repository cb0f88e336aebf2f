"""Benchmarks of scorch beside its peers. docs/internals/benchmarks.md gives the method."""
