"""A thread's marks, previews, meters, the kill switch and the chain of changes."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("runs", sa.Column("roles", sa.Text()))
    op.add_column("runs", sa.Column("untrusted", sa.Boolean(), nullable=False, server_default=sa.true()))
    op.add_column("runs", sa.Column("private", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("runs", sa.Column("previewed_cell", sa.Integer()))
    for name in ("deciders", "origins", "code", "preview", "asked_by", "escalations"):
        op.add_column("approvals", sa.Column(name, sa.Text()))
    for name in ("escalates_at", "announced_at"):
        op.add_column("approvals", sa.Column(name, sa.Double()))
    op.add_column("outbox", sa.Column("notice", sa.Text()))
    op.add_column("outbox", sa.Column("noticed_at", sa.Double()))
    op.create_table(
        "foreseen",
        sa.Column("approval_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("cell", sa.Integer(), nullable=False),
        sa.Column("call", sa.Integer(), nullable=False),
        sa.Column("tool", sa.Text(), nullable=False),
        sa.Column("issued", sa.Text(), nullable=False),
        sa.Column("target", sa.Text()),
        sa.Column("accepted", sa.Boolean()),
        sa.PrimaryKeyConstraint("approval_id", "number", name="pk_foreseen"),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_foreseen_runs"),
    )
    op.create_index("ix_foreseen_call", "foreseen", ["run_id", "tool", "issued"])
    op.create_table(
        "meters",
        sa.Column("tenant_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("tenant_id", "name", name="pk_meters"),
    )
    op.create_index("ix_meters_expiry", "meters", ["expires_at"])
    op.create_table(
        "stops",
        sa.Column("tenant_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("tenant_id", "kind", "name", name="pk_stops"),
    )
    for table in ("tenants", "runs"):
        op.add_column(table, sa.Column("seal", sa.Text()))
    op.create_index("ix_events_time", "events", ["at"])
    op.create_table(
        "changes",
        sa.Column("tenant_id", sa.Text(), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text()),
        sa.Column("run_id", sa.Text()),
        sa.Column("data", sa.Text(), nullable=False),
        sa.Column("blob_digest", sa.Text()),
        sa.Column("body", sa.LargeBinary()),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("tenant_id", "seq", name="pk_changes"),
    )
    op.create_index("ix_changes_time", "changes", ["tenant_id", "at"])
    op.create_index("ix_changes_kind", "changes", ["tenant_id", "kind", "seq"])
    op.create_index("ix_changes_run", "changes", ["run_id"])
