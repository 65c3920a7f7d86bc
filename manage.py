#!/usr/bin/env python
from qms.cli import manage_py

if __name__ == "__main__":
    manage_py()
