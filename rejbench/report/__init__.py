"""Long tables as tables, figures and pages. Nothing here computes a metric."""
