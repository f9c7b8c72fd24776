"""Training: of the shipped prior (`python -m eventlens.training`), and on users' own labels."""
