"""What every record type stands on. Nothing here knows of pharmacy."""
