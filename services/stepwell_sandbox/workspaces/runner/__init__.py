"""The program that watches over one box, whatever the backend.

Its source is sent to the box's own Python, 3.10 or later, so it imports only the standard library and the launcher.
"""
