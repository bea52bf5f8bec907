"""Runs full Python, Node or a shell on copies of a thread's files, in a box that no other thread ever has."""
