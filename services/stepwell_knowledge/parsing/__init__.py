"""Reads a file as headings, text and tables, in a process of its own."""
