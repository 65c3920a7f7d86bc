"""One module for each subject: how its steps are taken, what happens to it from outside, and its rules.

A new app adds a module here, and every walk loads it.
"""
