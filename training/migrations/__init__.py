"""Brings what earlier releases stored up to today's formats."""
