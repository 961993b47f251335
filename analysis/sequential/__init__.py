"""Group sequential designs: bounds, estimates after an interim look, and operating characteristics."""
