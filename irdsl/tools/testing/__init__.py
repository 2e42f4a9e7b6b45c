"""The pytest plugin: golden files, inline definitions, diffs of TVM's failures, and round trips."""
