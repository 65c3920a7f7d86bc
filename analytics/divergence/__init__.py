"""Choosing the few features that tell classes of inspection cards apart."""
