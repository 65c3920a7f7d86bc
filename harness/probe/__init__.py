"""An app whose tasks leave marks in the data folder, to watch real workers from outside."""
