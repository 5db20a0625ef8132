"""The Benchmark page, its form and its charts."""
