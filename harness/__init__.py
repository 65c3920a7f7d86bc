"""What the tests and the benchmarks both use: running systems, example sites and data sets."""
