"""Results for people to read: tables, charts and pages."""
