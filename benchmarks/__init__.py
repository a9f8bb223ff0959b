"""Each heavy stage beside its peer. docs/performance.md has the method."""
