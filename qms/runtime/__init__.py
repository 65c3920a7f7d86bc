"""Runs the system on one machine with nothing else installed. Importing it needs no Django settings."""

import click


class Refusal(click.ClickException):
    """Something that the operator can put right. The command prints it and exits with 1."""
