"""What a miner stores: the format, the journal that writes it, and the migration of earlier formats."""
