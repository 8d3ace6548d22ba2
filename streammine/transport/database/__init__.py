"""A SQL database as the sink, alone or beside an output topic.

mirror      decides when to bring the tables up to date: after each commit, and after an outage
shard_rows  knows what they should hold for one shard, and what of that is unwritten
writer      writes one shard's rows, in transactions that a former owner cannot make
tables      says what the tables are, and turns records into rows
connection  opens the database, and sets the tables up
url         reads its address
failures    tells an outage from a refusal
login       finds out why PostgreSQL refused a login, in any language
timeout     gives up on a PostgreSQL server that does not answer
"""

from importlib.util import find_spec

from streammine.errors import SettingsError

if not find_spec("sqlalchemy"):
    raise SettingsError("--output-database needs an extra: pip install 'streammine[sql]'")

from streammine.transport.database.connection import Database
from streammine.transport.database.mirror import DatabaseMirror

__all__ = ["Database", "DatabaseMirror"]
