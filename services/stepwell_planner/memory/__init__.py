"""Carries facts, guidelines and episodes from one thread to later ones."""
