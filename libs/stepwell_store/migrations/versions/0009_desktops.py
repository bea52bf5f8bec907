"""Desktop machines, and what each run has done on them."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "hosts",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("tenant_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("shared", sa.Boolean(), nullable=False),
        sa.Column("code_hash", sa.Text()),
        sa.Column("token_hash", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("revoked_at", sa.Double()),
        sa.Column("link", sa.Text()),
        sa.Column("seen_at", sa.Double()),
        sa.Column("state", sa.Text()),
        sa.Column("detail", sa.Text()),
        sa.Column("report", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_hosts"),
    )
    op.create_index("ix_hosts_name", "hosts", ["tenant_id", "name"])
    op.create_index("ix_hosts_code", "hosts", ["code_hash"])
    op.create_index("ix_hosts_token", "hosts", ["token_hash"])
    op.create_table(
        "desks",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("host_id", sa.Text(), nullable=False),
        sa.Column("visit", sa.Text(), nullable=False),
        sa.Column("steps", sa.Integer(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("used_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "host_id", name="pk_desks"),
    )
    op.create_index("ix_desks_host", "desks", ["host_id", "used_at"])
