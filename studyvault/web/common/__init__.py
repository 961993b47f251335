"""Request handling that the pages and the API of every app share."""
