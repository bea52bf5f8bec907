"""Web pages for runs to look at and act on. It reaches no database, and is given a secret only with a call."""
