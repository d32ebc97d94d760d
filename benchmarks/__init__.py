"""Speed, memory and accuracy beside the peers. Each script runs as `python -m benchmarks.NAME --help`."""
