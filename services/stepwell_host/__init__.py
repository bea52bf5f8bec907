"""The program on a person's machine that lets agents work there. It imports no other part of Stepwell."""

VERSION = "0.1.0"
