"""Stability studies: protocols, pulls, trends and shelf life."""
