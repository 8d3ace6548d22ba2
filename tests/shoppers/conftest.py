from tests.batch.conftest import command
from tests.runtime.conftest import compiled, in_a_clean_folder, start

__all__ = ["command", "compiled", "in_a_clean_folder", "start"]
