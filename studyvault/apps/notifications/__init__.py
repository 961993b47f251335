"""What is waiting for each person, on the home page and by e-mail."""
