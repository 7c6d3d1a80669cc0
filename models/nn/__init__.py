"""The networks that both models are made of."""
