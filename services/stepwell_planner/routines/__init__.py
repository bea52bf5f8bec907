"""Makes routines from runs, and runs them in place of the model."""
