"""Job handlers and periodic tasks. `feature` registers them."""
