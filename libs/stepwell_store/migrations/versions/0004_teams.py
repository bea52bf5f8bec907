"""Runs that delegate to other runs."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("runs", sa.Column("root_id", sa.Text()))
    in_team = sa.text("root_id IS NOT NULL")
    op.create_index("ix_runs_team", "runs", ["root_id"], sqlite_where=in_team, postgresql_where=in_team)
