"""The tables of scripts/benchmark.py. Each is a function that yields its heading and its rows."""
