"""This app's documents, and its sections of other apps' documents."""
