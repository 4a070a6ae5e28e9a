"""Benchmarks. `benches/run` is the command for those of docs/speed.md."""
