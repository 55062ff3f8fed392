"""Say what the chosen model has learnt, from its expressions."""
