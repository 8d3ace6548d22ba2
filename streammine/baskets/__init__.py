"""What every source gives: baskets in columns, and the batch that carries them with all else that was read."""

from streammine.baskets.batch import Batch
from streammine.baskets.columns import Baskets, Labels, Origin, copy_rows, new_rows
from streammine.baskets.digests import digest_texts

__all__ = ["Baskets", "Batch", "Labels", "Origin", "copy_rows", "digest_texts", "new_rows"]
