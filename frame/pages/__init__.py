"""Lists, record pages, step pages and the menu."""
