"""Accuracy on tau-bench's recorded runs: python -m benchmarks.tau_bench FOLDER"""
