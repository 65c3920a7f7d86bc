"""What a site has made its own: its name, words, teams, fields and areas. `frame.setup` has the pages."""
