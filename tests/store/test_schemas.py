"""Two releases on one Postgres: during an upgrade, and after a rollback."""

import asyncio
from contextlib import closing

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine, inspect

from stepwell_chassis.feed import Feed
from stepwell_store import migrations
from stepwell_store.database import StoreUnavailable
from stepwell_store.tables import OLDEST_USER, REVISION
from tests.servers import PostgresServer, lacking

pytestmark = [pytest.mark.skipif(bool(lacking()), reason=lacking() or ""), pytest.mark.xdist_group("schemas")]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with closing(PostgresServer(tmp_path_factory.mktemp("schemas") / "postgres.log")) as made:
        yield made


class Store:
    def __init__(self, dsn, home):
        import psycopg

        from stepwell_store import postgres

        self.dsn, self.home, self.postgres = dsn, home, postgres
        self.connection = psycopg.connect(dsn, autocommit=True)
        self.sql = self.connection.execute
        self.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")

    def migrate(self):
        return self.postgres.migrate(self.dsn)

    def at(self, revision):
        """Its columns, constraints and unique indexes, once Alembic has brought it there."""
        engine = create_engine(self.dsn.replace("postgresql", "postgresql+psycopg", 1))
        with engine.begin() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", migrations.__path__[0])
            command.upgrade(config, revision)
            seen, found = inspect(connection), {}
            for table in seen.get_table_names():
                unique = [each for each in seen.get_indexes(table) if each["unique"]]
                rules = [seen.get_pk_constraint(table), *seen.get_check_constraints(table), *unique]
                columns = {c["name"]: (str(c["type"]), c["nullable"], c["default"]) for c in seen.get_columns(table)}
                found[table] = columns, rules + seen.get_foreign_keys(table)
        engine.dispose()
        return found

    def check(self):
        with closing(self.postgres.Postgres(self.dsn, self.home, b"k" * 32, Feed())) as database:
            asyncio.run(database.check())


@pytest.fixture
def store(server, tmp_path):
    with (made := Store(server.dsn, tmp_path)).connection:
        yield made


def test_migrations_since_the_oldest_user_only_add_what_it_can_ignore(store):
    old, new = store.at(OLDEST_USER), store.at(REVISION)
    assert old
    for table, (columns, rules) in old.items():
        assert (new[table][0].items() >= columns.items(), new[table][1]) == (True, rules), table
        added = {name: column for name, column in new[table][0].items() if name not in columns}
        assert [name for name, (_, nullable, default) in added.items() if not nullable and default is None] == []


def test_a_new_database_has_the_indexes_of_a_migrated_one(store):
    listing = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1"
    store.at(REVISION)
    migrated = store.sql(listing).fetchall()
    store.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    store.migrate()
    assert store.sql(listing).fetchall() == migrated
    assert sum(" WHERE " in text for (text,) in migrated) == 5


def test_an_empty_or_older_database_is_refused_until_it_is_migrated(store):
    with pytest.raises(StoreUnavailable, match=r"no tables yet.*stepwell migrate"):
        store.check()
    store.at("0001")
    with pytest.raises(StoreUnavailable, match=rf"has schema 0001, .* needs schema {REVISION}.*stepwell migrate"):
        store.check()
    assert store.migrate() == store.migrate() == REVISION
    store.check()


def test_a_newer_schema_serves_and_is_left_alone_unless_it_has_left_this_release_behind(store):
    store.migrate()
    store.sql("UPDATE alembic_version SET version_num = '9998'")
    store.check()
    assert store.migrate() == "9998"
    store.sql("UPDATE facts SET value = '9997' WHERE name = 'oldest_user'")
    for attempt in (store.check, store.migrate):
        with pytest.raises(StoreUnavailable, match=r"schema 9998.*too old.*Upgrade Stepwell, or restore a backup"):
            attempt()


def test_a_migration_behind_a_backup_gives_up_and_changes_nothing(store):
    store.at("0001")
    with store.connection.transaction():
        store.sql("LOCK runs IN ACCESS SHARE MODE")
        with pytest.raises(StoreUnavailable, match="such as a backup"):
            store.migrate()
    assert store.sql("SELECT version_num FROM alembic_version").fetchall() == [("0001",)]
    assert store.migrate() == REVISION
