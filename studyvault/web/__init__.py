"""Request handling. No rule of a study lives here."""
