"""Showing results to people, as tables, charts and pages."""
