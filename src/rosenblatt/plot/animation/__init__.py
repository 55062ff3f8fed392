"""A model as it learns. A run becomes a `Scene`, whose frames go into a player or a GIF."""
