"""Keeps secrets on the machine: finds them in text, trees and pictures, and covers them."""
