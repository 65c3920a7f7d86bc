"""Blocks of text, tables and charts, and their way to PDF."""
