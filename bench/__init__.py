"""Benchmarks of scorch beside its peers. docs/benchmarks.md gives the method."""
