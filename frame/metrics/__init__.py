"""The site's figures by period, with targets and trends. Each record type registers its own."""
