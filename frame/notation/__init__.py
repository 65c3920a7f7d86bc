"""How people and instruments write a number, a unit and a moment. Pages, the API and files all read them here."""
