"""Importing tables from files."""
