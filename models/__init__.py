"""The networks and the two models built from them."""
