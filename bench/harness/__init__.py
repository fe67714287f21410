"""Measures reelfeed beside other libraries, in one run. docs/performance.md has the method."""
