"""What every other part builds on: the item table, text, places, errors and hot loops."""
